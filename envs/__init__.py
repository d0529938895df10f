"""Tasks, sensors and the batched step."""
