"""The compiled stamps through which wheels, bodies and tools change a farm."""
