"""Reductions of Dask arrays. Exact states go through Dask's tree, and are rounded at its root."""
