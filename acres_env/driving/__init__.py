"""A vehicle on a farm: it moves, meets the ground and leaves its marks."""
