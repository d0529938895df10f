"""Reading a farm from NumPy."""
