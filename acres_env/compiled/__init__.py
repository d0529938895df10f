"""What every kernel is built with: compiler options, records and vector lanes."""
