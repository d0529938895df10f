"""Scoring users' own Stable-Baselines3 models. Importing these modules loads torch."""
