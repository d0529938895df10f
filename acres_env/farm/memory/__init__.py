"""Sparse, paged storage for farm states."""
