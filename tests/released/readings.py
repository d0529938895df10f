"""What a user can read from each stored file in the current folder, by the names of the released manual.

Commit 9fa935c recorded these values in stored/expected.json.
"""

import hashlib
from functools import partial
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import shapely

from acres_env import TASK_IDS, FarmState, load_world
from acres_env.envs.log import EpisodeLog
from acres_env.farm.log import FarmLog
from acres_env.policies.actors import load_network
from acres_env.policies.evaluation import episode_list, evaluate
from acres_env.policies.recording import rescore
from acres_env.world.acre.folder import import_acre
from acres_env.world.geography import to_lonlat

PLACEHOLDER = "/STORED"  # For the path of the folder that holds the files.
EPISODE_LOGS = ("harvest", "dig", "till", "drill", "spray", "fleet")
DATA_SETS = ("own/farm-v0", "acres/scout/pretrained-v0")
OTHER_WEIGHTS = {"crushed_crop_m2": -2.0, "time_s": -0.5}

FIELD_STATS = """crop growth gdd_c thermal_c plant_height_m theta pond_m planted_m2 standing_m2 crushed_m2
    harvested_m2 standing_yield_kg harvested_kg rut_m2 tilled_m2 seeded_m2 sprayed_m2 emergence pit_m3
    spoil_m3"""
POINT_STATE = """field zone crop growth plant_height_m standing crushed harvested theta pond_m rut_m height_m
    tilled seeded sprayed clod_m saturation spray_film_m emergence"""
WINDOW = "field planted standing crushed harvested rut_mm tilled seeded sprayed height_m"
RELIEF = "height_m reflectance seedlings spray_film_m"
EVENT = "kind agent physics_step clock_s field quantity patch bits area_m2 x_m y_m"


def replace_in_text_files(folder, old, new):
    for path in folder.rglob("*"):
        if path.suffix in (".json", ".html", ".csv"):
            path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def centre(world, field):
    return world.field(field).polygon.centroid.coords[0]


def condensed(array):
    """An array's shape, with a hash of whole numbers, or with two sums that a moved value would change."""
    array = np.asarray(array)
    if array.dtype.kind != "f":
        return [*array.shape, hashlib.sha256(array.astype("<i8").tobytes()).hexdigest()[:16]]
    values = np.nan_to_num(array.astype(float).ravel())
    return [*array.shape, values.sum(), (np.abs(values) * (np.arange(values.size) % 97)).sum()]


def attributes(thing, names, convert=condensed):
    return {name: convert(getattr(thing, name)) for name in names.split()}


def plain(value):
    return np.asarray(value).tolist()


def points_over(world):
    west, south, east, north = shapely.total_bounds([field.polygon for field in world.fields])
    return [each.ravel() for each in np.mgrid[west - 9 : east + 9 : 0.7, south - 9 : north + 9 : 0.7]]


def world_values(world):
    x, y = points_over(world)
    on_date = FarmState(world, date="07-15").statistics()  # Follows from the weather and the planting dates.
    return {
        "fingerprint": world.fingerprint,
        "fields": [attributes(field, "id crop area_ha", plain) for field in world.fields],
        "outlines": condensed(shapely.get_coordinates([field.polygon for field in world.fields])),
        "splits": {split: list(world.field_ids(split)) for split in ("train", "val", "test")},
        # In millionths of a degree from nearby, so that the tolerance is tight.
        "location": plain(
            1e6 * (np.array(to_lonlat(world, world.field(1).polygon.centroid).coords) - (3, 55))
        ),
        **attributes(world, "patch_xy patch_field patch_cells"),
        **attributes(world, "zone_at field_at surface_at height_at", lambda at: condensed(at(x, y))),
        "july": [attributes(stats, "gdd_c theta", plain) for stats in on_date.values()],
    }


def farm_values(farm):
    return {
        "digest": farm.digest(),
        "date": str(farm.date),
        **attributes(farm, "time_s crushed_m2_by_zone", plain),
        "masks": [condensed(mask) for mask in farm.masks()],
    }


def state_values(folder):
    farm = FarmState.load(folder, "farm")
    x, y = centre(farm.world, next(field.id for field in farm.world.fields if field.crop == "empty"))
    worked = x - 12, y - 14, x + 12, y + 14
    values = {
        **farm_values(farm),
        "fields": [attributes(stats, FIELD_STATS, plain) for stats in farm.statistics().values()],
        "points": attributes(farm.query(*points_over(farm.world)), POINT_STATE),
        "window": attributes(farm.window(*worked), WINDOW),
        "relief": attributes(farm.relief(*worked), RELIEF),
    }
    farm.advance(days=5)
    later = [attributes(stats, "growth theta emergence", plain) for stats in farm.statistics().values()]
    return values | {"five days later": later}


def log_values(log):
    farm, events = log.replay(), log.events()
    # Sorted, since the order of the events of one step is not part of what was stored.
    columns = {name: condensed(np.sort(events[name])) for name in EVENT.split()}
    return {
        "matches": log.matches(farm),
        "stamps": len(log.stamps),
        "operations": len(log.operations),
        "replay": farm_values(farm),
        "fresh replay": log.replay(fresh=True).digest(),
        "event kinds": plain(np.bincount(events["kind"])),
        "events": columns,
    }


def episode_log_values(name):
    log = EpisodeLog.load(f"logs/{name}")
    return {
        **log_values(log),
        **attributes(log, "actions poses rewards"),
        "terms": {term: values.sum() for term, values in log.terms.items()},
        "rescored": [condensed(log.rescore(weights)) for weights in ({}, OTHER_WEIGHTS)],
    }


def policy_values(source):
    """The rows differ in `fruitless` too, so some actions are the best ones and some are drawn."""
    size = gym.make("Acres/Harvest-v0", world="farm").observation_space.shape[0]
    observations = (np.arange(200 * size) ** 2 % 2003 / 1001 - 1).astype(np.float32).reshape(200, size)
    results = evaluate("harvest", source, world="farm", split="all", config={"episode.longest_s": 1})
    return {
        "actions": condensed(load_network(source, "harvest")(observations)),
        "scored fields": [row["field"] for row in results.rows],
    }


def data_set_values(name):
    data_set = minari.load_dataset(name)
    note = data_set.storage.metadata["acres_env"]
    episodes = [
        {
            **attributes(episode, "observations actions rewards terminations truncations"),
            "infos": {key: condensed(values) for key, values in episode.infos.items()},
            "rescored": [condensed(rescore(data_set, episode, weights)) for weights in ({}, OTHER_WEIGHTS)],
        }
        for episode in data_set
    ]
    return {"fingerprint": note["world_fingerprint"], "weights": note["weights"], "episodes": episodes}


def evaluation_values(task):
    """Version 1 of the episode list: which episodes are scored, and where they begin."""
    rows = evaluate(task, "idle", config={"episode.longest_s": 0.5}).rows
    fields, seeds = ([row[key] for row in rows] for key in ("field", "seed"))
    envs = gym.make_vec(TASK_IDS[task], len(rows), split="test")
    envs.reset(seed=seeds, options={"field": fields})
    return {"fields": fields, "seeds": condensed(seeds), "poses": condensed(envs.unwrapped.poses)}


READINGS = {
    "world": lambda: world_values(load_world("farm")),
    "world of a data set": lambda: world_values(load_world("datasets/own/farm-v0/world")),
    "exported world": lambda: world_values(import_acre(Path("exported"))),
    "season file": lambda: world_values(
        load_world("farm").changed(crop_season="legacy").changed(crop_season="exported/crops_2026.json")
    ),
    "field setup": lambda: world_values(load_world("farm").with_setup("setup")),
    "built-in worlds": lambda: [load_world(name).fingerprint for name in ("tile", "county")],
    **{f"state {name}": partial(state_values, name) for name in ("spring", "autumn")},
    "farm log": lambda: log_values(FarmLog.load("logs/farm")),
    **{f"episode log {name}": partial(episode_log_values, name) for name in EPISODE_LOGS},
    **{f"policy {source}": partial(policy_values, source) for source in ("run", "run/policy.npz")},
    **{f"data set {name}": partial(data_set_values, name) for name in DATA_SETS},
    "episode list": lambda: [list(episode) for episode in episode_list([7, 2, 400], 3)],
    **{f"evaluation {task}": partial(evaluation_values, task) for task in TASK_IDS if task != "combine"},
}
