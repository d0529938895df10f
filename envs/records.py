"""A task's constants, an episode's state and a step's results, as kernels see them."""

from typing import Annotated, NamedTuple

import numpy as np

from acres_env.compiled.records import F32, F64, I64, U64, Flag, Record
from acres_env.farm.memory.records import COUNTS
from acres_env.typing import Array, Table
from acres_env.world.lattice import ZONES

# A step's reward is these terms times their weights.
TERMS = (
    *(f"crushed_{zone}_m2" for zone in ZONES),
    "rut_m2",
    "done_m2",
    "harvested_kg",
    "stray_kg",
    "unloaded_kg",
    "overlap_m2",
    "outside_m2",
    "clod_m3",
    "time_s",
    "collisions",
    "points",
    "progress_m",
    "success",
)
RUT, DONE, HARVESTED, STRAY, UNLOADED, OVERLAP, OUTSIDE, CLOD = range(6, 14)
TIME, COLLISIONS, POINTS, PROGRESS, SUCCESS = range(14, 19)
TERM_COUNT = len(TERMS)

MAX_POINTS = 16
MAX_NEIGHBOURS = 3  # The other vehicles of a fleet that one senses.
DETAILED_POINTS = 2  # The nearest ones also show their shortest way in from the field's boundary.

# What a call of the kernel does to each episode.
# STEP_UNENDED and BEGIN_ENDED leave the other episodes' rows of the outputs as they are.
STEP, STEP_OR_BEGIN, STEP_UNENDED, BEGIN_CHOSEN, BEGIN_ENDED, OBSERVE = range(6)

Range = Annotated[Array, (np.float64, 2)]
PerPoint = Annotated[Array, (np.float64, MAX_POINTS)]


class Task(Record):
    vehicles: I64  # On one farm.
    spare_pages: I64  # That must be free before an episode steps or begins.
    weights: Annotated[Array, (np.float64, TERM_COUNT)]

    days: Range
    wetness: Range  # Negative: as on the day.
    growth: F64  # Negative: as on the day.
    variation: Annotated[Array, (np.float64, 3)]  # Of mass, engine power and steering rate.
    sown_crop: I64
    keep_marks: Flag
    leaves_marks: Flag
    tool_on: Flag
    partly_worked: F64
    gate_m: F64  # Unloading works within this distance of the start; 0: anywhere.

    base_time_s: F64
    time_s_per_m2: F64
    max_steps: I64
    end_share: F64
    success_share: F64

    points: I64
    inner_points: I64
    sensed_points: I64
    reach_m: F64
    range_m: F64

    cache_radius_m: F64
    noise: F32
    left_value: F32  # Of a near reading.
    crop_value: F32


class Episode(Record):
    rng_state: U64  # The generator's state.
    noise_seed: U64
    field: I64
    steps: I64
    max_steps: I64
    over: Flag
    chosen: Flag  # For BEGIN_CHOSEN.
    fresh: Flag  # Clear the farm at the next beginning, even if marks are kept.
    requested_field: I64  # For the next beginning only; 0: draw one.
    requested_pose: Annotated[Array, (np.float64, 3)]  # NaN: draw one.
    jobless: Flag  # Likewise: no field of the pool has a job left.
    samples: I64  # In the field's patches.
    job_samples: I64  # The job is the work that was there at the beginning.
    done_before: I64  # Samples of the field that were done by then.
    gate_x_m: F64
    gate_y_m: F64
    unreached: I64  # A bit for each point.
    point_x_m: PerPoint
    point_y_m: PerPoint
    entry_x_m: PerPoint  # Where the field's boundary is nearest to each point.
    entry_y_m: PerPoint


class AgentStats(Record):
    """One vehicle's part in an episode."""

    goal_x_m: F64  # Where its next work is.
    goal_y_m: F64
    counts: Annotated[Array, (np.int64, COUNTS)]  # Its share of the farm's.
    opening: Annotated[Array, (np.int64, COUNTS)]  # The farm's, before its last action.
    harvested_kg: F64
    driven_m: F64
    time_since_progress_s: F64  # Since it last did any of its job.
    total: F64  # Of its rewards.
    cost_m2: F64  # Of the last step.
    terms: Annotated[Array, (np.float64, TERM_COUNT)]  # Of the last step.


class StepInfo(Record):
    """What a step tells about one vehicle."""

    reward: F64
    terminated: Flag
    truncated: Flag
    is_success: Flag
    field: I64
    cost: F64
    crushed_m2: F64
    harvested_kg: F64
    done_share: F64
    time_s: F64
    crushed_m2_by_zone: Annotated[Array, (np.float64, len(ZONES))]


class Batch(NamedTuple):
    """The episodes that one thread steps, with their constants."""

    task: Table  # Task (1,)
    machine: Table  # Machine (1,)
    field_pool: Array  # int32 (n,): the fields that episodes draw from.
    page_cover: Array  # uint8, shaped like the world's pages: sixteenths planted, then sixteenths blocked.
    near_points: Array  # float32 (2, a multiple of 8): metres ahead, and metres left.
    far_points: Array
    image_points: Array
    episodes: Table  # Episode (farms,)
    vehicles: Table  # Vehicle (farms * task.vehicles,)
    scores: Table  # Score, likewise.


class StepOutput(NamedTuple):
    """A row for each vehicle of the whole batch."""

    vectors: Array  # float32 (n, readings)
    images: Array  # uint32 (n, pixels / 4), or no columns.
    reports: Table  # Report (n,)
