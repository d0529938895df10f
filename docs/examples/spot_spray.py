"""Spot spraying: find three weed patches in a field, and spray them and little else."""

import acres_env

SIGHT_M = 30.0


def hide_weeds(episodes):
    episodes.state["weeds_m"] = episodes.places_in_field(3)


def spray_weeds(episodes):
    state = episodes.state
    sprayed = episodes.ground(state["weeds_m"]).sprayed
    state["new_hits"] = (sprayed & ~state["sprayed"]).sum(axis=1)
    state["sprayed"] |= sprayed


def see_weeds(episodes):
    """A patch shows its place while it is in sight and not sprayed yet, and zeros otherwise."""
    weeds_m, sprayed = episodes.state["weeds_m"], episodes.state["sprayed"]
    visible = (episodes.distance_m(weeds_m) < SIGHT_M) & ~sprayed[:, None]
    return episodes.encode(weeds_m) * visible[..., None]


acres_env.register_task(
    "MyLab/SpotSpray-v0",
    base="spray",
    config={"tool.width_m": 6, "reward": {"done_m2": -0.005, "progress_m": 0}},
    state={"weeds_m": (float, (3, 2)), "sprayed": (bool, 3), "new_hits": int},
    reset=hide_weeds,
    update=spray_weeds,
    observations={"weeds": (9, see_weeds)},
    rewards={"weeds_sprayed": (30.0, lambda episodes: episodes.state["new_hits"])},
    success=lambda episodes: episodes.state["sprayed"].all(axis=1),
    done_share=lambda episodes: episodes.state["sprayed"].mean(axis=1),
    markers=lambda episodes: (episodes.state["weeds_m"], episodes.state["sprayed"]),
)
