"""What the tests share: the exact oracle, the op table, inputs, layouts and the runner."""
