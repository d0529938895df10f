"""Tasks that users write in NumPy, on top of a built-in one."""
