"""Driving, tyre contacts and tools."""
