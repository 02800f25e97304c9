"""Other libraries' arrays in, and the same kind out. No framework is ever imported first."""
