"""How a fleet's vehicles are paid: each for its own work, or all alike."""

from acres_env.typing import Array

REWARDS = ("individual", "shared")


def checked_rewards(rewards: str) -> str:
    if rewards not in REWARDS:
        raise ValueError(f"rewards must be {' or '.join(map(repr, REWARDS))}, got {rewards!r:.60}")
    return rewards


def paid(earned: Array, vehicles: int, rewards: str) -> Array:
    """What the rows of whole fleets are paid. Sharing takes the mean, so a fleet's sum stays the same."""
    return earned.reshape(-1, vehicles).mean(axis=1).repeat(vehicles) if rewards == "shared" else earned
