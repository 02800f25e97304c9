"""Gradients and graph mode, for functions of nested dicts, lists and tuples."""
