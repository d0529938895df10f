"""Changes to a farm that are no stamps: time, planting and earthworks."""
