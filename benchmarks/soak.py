"""Drive every task with random and extreme actions and settings, with Numba's bounds checks on.

    python benchmarks/soak.py --steps 20_000_000 --planner steep tile county my-farm fields.geojson

A world is `steep`, a built-in name, a world's folder or boundary files. It prints its counts as JSON.
Each fault is printed with the case that repeats it (`--only`), and makes the exit status 1.
"""

import os

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # Numba reads this when it is imported.

import argparse
import gc
import hashlib
import itertools
import json
import math
import sys
import tracemalloc
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pydantic import BaseModel

from acres_env import TASK_IDS, World, load_world
from acres_env.envs.config import Config, load_config
from acres_env.envs.jobs import suitable_fields
from acres_env.envs.records import OBSERVE, STEP_OR_RESET, StepOutput
from acres_env.envs.reset_options import parse_reset_options
from acres_env.envs.simulation import Simulation
from acres_env.typing import Array
from acres_env.vehicle.config import ToolConfig, VehicleConfig
from acres_env.world.build import build_world
from acres_env.world.lattice import SAMPLE_M2
from acres_env.world.layout import Field, Layout, Place
from acres_env.world.loading import BUILT_IN
from acres_env.world.storage.folder import HEADER

Random = np.random.Generator
LARGEST = {
    "vehicle": {
        "wheelbase_m": 6,
        "track_m": 4,
        "front_overhang_m": 3,
        "turning_radius_m": 6,
        "mass_kg": 60_000,
        "front_tyre_width_m": 1.5,
        "rear_tyre_width_m": 1.5,
        "front_tyre_diameter_m": 3,
        "engine_kw": 2000,
        "top_speed_mps": 10,
        "reverse_speed_mps": 10,
        "acceleration_mps2": 20,
    },
    "tool": {"length_m": 4, "ahead_m": -10, "left_m": 10, "bunker_kg": 1},
}
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "hard": {"preset": "hard"},
    "image": {"observation": "image"},
    "fleet": {"preset": "hard"},
    "partly_worked": {"episode.partly_worked": 0.7},
    "keep_marks": {"episode.keep_marks": True, "episode.tool_on": True, "season.date": ["05-01", "10-01"]},
    "largest": LARGEST,
    "extreme": {},
    "extreme_fleet": {"observation": "image", "episode.keep_marks": True},
}


def steep_world() -> World:
    """Hills of up to 45 degrees and a 20 m cliff, with crop right up to the world's edge."""
    rows, columns = np.mgrid[:121, :161]
    heights_m = 12 * np.sin(columns / 14) * np.cos(rows / 19) + 20 * (columns > 100)
    pond = shapely.box(30, 30, 40, 45)
    plots = {
        "corn": shapely.box(0, 0, 70, 60) - pond,
        "soybean": shapely.box(70, 0, 160, 50),
        "potato": shapely.Polygon([(20, 70), (160, 60), (160, 120), (90, 120)]),
        "empty": shapely.box(0, 90, 20, 120),
    }
    fields = tuple(
        Field(number, crop, polygon, crop, "train", polygon.area / 1e4)
        for number, (crop, polygon) in enumerate(plots.items(), 1)
    )
    land = (Place(shapely.box(0, 0, 160, 120)),)
    return build_world(Layout("steep", (160, 120), land, fields, obstacles=(pond,), heights_m=heights_m))


def open_world(name: str) -> World:
    if name == "steep":
        return steep_world()
    if name in BUILT_IN or (Path(name) / HEADER).is_file():
        return load_world(name)
    from acres_env.world.importing.importer import import_world

    return import_world(name)


def digest(world: World) -> str:
    state = hashlib.sha256()
    for array in world.arrays:
        state.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
    return state.hexdigest()


def bounds_of(model: type[BaseModel], random: Random) -> dict[str, float]:
    """About half of a model's numbers, each at one end of what it allows."""
    ends = {}
    for name, rules in model.model_json_schema()["properties"].items():
        allowed = [rules[key] for key in ("minimum", "maximum") if key in rules]
        allowed += [rules["exclusiveMinimum"] + 1e-6] if "exclusiveMinimum" in rules else []
        allowed += [rules["exclusiveMaximum"] - 1e-6] if "exclusiveMaximum" in rules else []
        if allowed and random.random() < 0.5:
            ends[name] = float(random.choice(allowed))
    return ends


def config_for(task: str, variant: str, random: Random) -> Config:
    base = load_config(task, VARIANTS[variant], {"episode.longest_s": [4, 40, None][random.integers(3)]})
    harvests = task in ("harvest", "dig")
    if variant == "largest":
        return load_config(task, base, {"tool.width_m": 12 if harvests else 30})
    while variant.startswith("extreme"):
        change = {
            "vehicle": bounds_of(VehicleConfig, random),
            "tool": bounds_of(ToolConfig, random),
            "variation": dict.fromkeys(("mass", "engine", "steering_rate"), 0.9),
            "season": {"wetness": [0, 1], "growth": 1.0 if harvests else random.choice([0.0, 0.5, 1.0])},
            "sensors": {"noise": 1, "far": [{"radius_m": 1000, "count": 8}], "image_m": 25},
            "points": {"count": 16, "inside": 16, "sensed": 16} if task == "scout" else {},
        }
        try:
            return load_config(task, base, change)
        except ValueError:  # These ends do not go together.
            continue
    return base


def edge_poses(simulation: Simulation, random: Random) -> list[Any]:
    """For every third slot, the first pose that is allowed on a line in from the world's edge."""
    world, poses = simulation.world, list[Any]([None] * simulation.slots)
    for slot in range(0, simulation.slots, 3):
        land = world.layout.places[random.integers(len(world.layout.places))].land
        edge = land.boundary.interpolate(random.random(), normalized=True)
        inwards, heading = random.uniform(0, math.tau, 2)
        for away_m in np.arange(0.5, 12, 0.5):
            pose = edge.x + away_m * math.cos(inwards), edge.y + away_m * math.sin(inwards), heading
            try:
                parse_reset_options(world, simulation.machine[0], {"pose": pose}, np.ones(1, bool))
            except ValueError:
                continue
            poses[slot] = pose
            break
    return poses


def random_driver(simulation: Simulation, random: Random) -> Callable[[], Array]:
    """Rows hold an action for about 1 to 100 steps. Some are at the bounds or far beyond; some race ahead."""
    shape = simulation.rows, *simulation.action_space.shape
    change = random.choice([1, 0.2, 0.05, 0.01], (shape[0], 1))
    scale = random.choice([1, 1, 50, 1e308], (shape[0], 1))
    racing, actions = random.random(shape[0]) < 0.4, random.uniform(-1, 1, shape) * scale

    def act() -> Array:
        np.copyto(actions, random.uniform(-1, 1, shape) * scale, where=random.random((shape[0], 1)) < change)
        actions[racing, 1:] = 1
        return actions

    return act


def planned_driver(simulation: Simulation) -> Callable[[], Array]:
    from acres_env.policies.planning import Planner

    planner = Planner(simulation)
    return lambda: planner.act().astype(float)


def check_outputs(simulation: Simulation, outputs: StepOutput) -> None:
    space = simulation.observation_space
    box = space["vector"] if simulation.config.observation == "image" else space
    inside = (outputs.vectors >= box.low) & (outputs.vectors <= box.high)  # A NaN is never inside.
    assert inside.all(), f"{simulation.observation_names[inside.all(axis=0).argmin()]} left its space"
    assert np.isfinite(outputs.reports["reward"]).all(), "a reward is not finite"


def check_state(simulation: Simulation, outputs: StepOutput) -> None:
    for table in (simulation.vehicles, simulation.stats, outputs.reports):
        for name in table.dtype.names:
            assert not np.isnan(table[name]).any(), f"{name} is NaN"
    share = outputs.reports["done_share"]
    assert ((share >= 0) & (share <= 1)).all(), "done_share is no share"


def check_areas(simulation: Simulation, outputs: StepOutput, slot: int) -> None:
    """The masks, counted afresh, against the world's patches and the step's running totals."""
    config, farm, world = simulation.config, simulation.farm(slot), simulation.world
    statistics, own = farm.statistics(), int(simulation.episodes[slot].field)
    for field, found in statistics.items():
        parts_m2 = found.standing_m2, found.crushed_m2, found.harvested_m2
        assert min(parts_m2) >= 0, f"field {field} has a negative area"
        if config.tool.kind not in ("tine", "disc", "drill"):  # These clear or sow their fields.
            planted_m2 = 16 * SAMPLE_M2 * world.arrays.fields[field]["patches"] * (found.crop != "empty")
            assert math.isclose(sum(parts_m2), planted_m2), f"field {field}'s areas do not add up"
    crushed_m2 = sum(found.crushed_m2 for found in statistics.values())
    assert math.isclose(farm.crushed_m2, crushed_m2, abs_tol=1e-6), "the crushed total is not the masks'"
    if config.tool.kind == "cutter":
        pool, row = simulation.place_of(slot)
        left_m2 = pool.arrays.farms[row].coverage.remaining * SAMPLE_M2
        assert math.isclose(left_m2, statistics[own].standing_m2), "the work left is not what stands"
    if not config.episode.keep_marks:
        count = simulation.vehicles_per_slot
        reported_m2 = outputs.reports["crushed_m2"][slot * count : (slot + 1) * count].sum()
        assert math.isclose(reported_m2, crushed_m2, abs_tol=1e-6), "info's crushed area is not the masks'"


def pages_in_use(simulation: Simulation) -> int:
    return sum(len(each.pool.arrays.words) - each.pool.arrays.cursor[0].free for each in simulation.shards)


def soak(world: World, task: str, variant: str, steps: int, seed: int) -> Counter[str]:
    """One case, of at least `steps` vehicle steps."""
    random = np.random.default_rng(seed)
    config = load_config(task) if variant == "planner" else config_for(task, variant, random)
    fields, vehicles = suitable_fields(world, config), int(random.integers(2, 9)) if "fleet" in variant else 1
    if variant in ("planner", "partly_worked"):  # Small fields get finished, and are quick to count.
        fields = fields[np.argsort(world.arrays.fields["patches"][fields])][: max(len(fields) // 3, 1)]
    rows = 8 if variant == "planner" else min(max(steps // 200, 8), 128)
    slots = max(rows // vehicles, len(fields) if variant == "default" else 2)
    simulation = Simulation(task, slots, world=world, split="all", config=config, vehicles=vehicles)
    simulation.set_field_pool(fields)
    poses = [] if variant in ("default", "planner") else edge_poses(simulation, random)
    options = {"field": np.resize(fields, slots), "pose": poses if any(poses) else None}
    check_outputs(simulation, simulation.begin(seed, options))
    first_pages, counts = pages_in_use(simulation), Counter(cases=1, edge_starts=sum(map(bool, poses)))
    act = planned_driver(simulation) if variant == "planner" else random_driver(simulation, random)
    for turn in itertools.count():
        counts["steps"] += vehicles * int((~simulation.episodes["over"]).sum())
        outputs = simulation.run(STEP_OR_RESET, act())
        check_outputs(simulation, outputs)
        counts["episodes"] += int(simulation.episodes["over"].sum())
        counts["finished_jobs"] += int(outputs.reports["terminated"][::vehicles].sum())
        last = counts["steps"] >= steps
        if last or turn % (12_800 // rows) == 6:
            check_state(simulation, outputs)
            check_areas(simulation, outputs, int(random.integers(slots)))
            counts["area_checks"] += 1
        if last:
            break
    simulation.begin(seed, options)
    assert pages_in_use(simulation) == first_pages, "ended episodes have kept pages"
    return counts


def undriven_fields(world: World) -> list[int]:
    """The planted fields from whose starts no scout gets 10 m in 20 s."""
    fields = np.repeat(suitable_fields(world, load_config("scout")), 4)
    simulation = Simulation("scout", len(fields), world=world, split="all")
    simulation.begin(0, {"field": fields})
    for steer in np.random.default_rng(0).uniform(-1, 1, (40, len(fields))):
        simulation.run(STEP_OR_RESET, np.column_stack([steer, np.ones(len(fields))]))
    return np.setdiff1d(fields, fields[simulation.stats["driven_m"] > 10]).tolist()


def memory_growth_bytes(world: World) -> int:
    """What 800 episodes leave allocated, after the same episodes have run once."""
    simulation = Simulation("harvest", 16, world=world, split="all", config={"episode.longest_s": 5})
    allocated = []
    tracemalloc.start()
    for _ in range(2):
        simulation.begin(0)
        for _ in range(550):
            simulation.run(STEP_OR_RESET, np.ones((16, 3)))
        gc.collect()
        allocated.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    return allocated[1] - allocated[0]


def require_live_checks(world: World) -> None:
    """Plant two faults deep in the step, one in plain indexing and one in a vector load: both must raise."""
    for name in ("near_points", "field_pool"):
        simulation = Simulation("harvest", 1, world=world, split="all")
        simulation.begin(0)
        shard = simulation.shards[0]
        if name == "field_pool":
            shard.batch.field_pool[:] = len(world.arrays.fields)
        else:
            near = shard.batch.sensor_params["near"]
            near["last_point"] = near["first_point"] + 1
        try:
            simulation.begin(0) if name == "field_pool" else simulation.run(OBSERVE)
        except IndexError:
            continue
        sys.exit(f"the bounds checks missed a fault planted in {name}")


def cases(world: World, planner: bool) -> Iterator[tuple[str, str]]:
    for task in TASK_IDS:
        if len(suitable_fields(world, load_config(task))):
            yield from ((task, variant) for variant in [*VARIANTS, *["planner"] * planner])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("worlds", nargs="*", default=["steep", "tile", "county"])
    parser.add_argument("--steps", type=int, default=1_000_000, help="in all, shared among the worlds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--planner", action="store_true", help="also let the planner finish jobs")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    arguments = parser.parse_args()

    steep, counts, faults = steep_world(), Counter[str](), []
    require_live_checks(steep)
    for name in arguments.worlds:
        world = open_world(name)
        before, listed = digest(world), list(cases(world, arguments.planner))
        for task, variant in listed:
            case = f"{Path(name).name}/{task}/{variant}"
            if arguments.only in case:
                steps = -(-arguments.steps // (len(arguments.worlds) * len(listed)))
                try:
                    counts += soak(world, task, variant, steps, zlib.crc32(case.encode(), arguments.seed))
                except (AssertionError, IndexError) as error:
                    faults.append(f"{case}: {error!r}")
                    print(faults[-1], file=sys.stderr)
        counts.update(worlds=1, planted_fields=len(suitable_fields(world, load_config("scout"))))
        faults += [f"{name}: field {field} cannot be driven" for field in undriven_fields(world)]
        faults += [f"{name}: the world's bytes changed"] * (digest(world) != before)
        print(f"{name}: {counts['steps']:,} steps and {len(faults)} faults so far", file=sys.stderr)
    growth = memory_growth_bytes(steep)
    faults += [f"memory grew by {growth:,} bytes"] * (growth > 4096)
    print(json.dumps({**counts, "memory_growth_bytes": growth, "faults": faults}, indent=2))
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
