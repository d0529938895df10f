"""The `acres` command."""
