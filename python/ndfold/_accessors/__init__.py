"""The `nf` accessors. xarray and pandas turn keys into codes, and ndfold does the arithmetic."""
