"""Paths that anyone planned, as policies."""
