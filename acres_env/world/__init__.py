"""The read-only world that all environments share."""
