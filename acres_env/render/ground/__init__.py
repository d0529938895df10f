"""Painting the ground from above."""
