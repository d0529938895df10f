"""The compiled step, and the threads that run it."""
