"""Planners, training and evaluation."""
