"""Reproducible torch models. Every module here but `reports` imports torch."""
