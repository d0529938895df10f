"""The generator of the built-in worlds."""
