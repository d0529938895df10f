"""Pictures of a world and of a farm state."""
