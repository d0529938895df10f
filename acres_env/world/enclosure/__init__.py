"""Putting a hedge and a gate round every field of a layout."""
