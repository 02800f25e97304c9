"""The `ndfold` command."""
