"""Worlds on disk, in the cache and in shared memory."""
