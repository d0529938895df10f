"""What a farm state holds, as kernels see it."""

from typing import Annotated, NamedTuple

import numpy as np

from acres_env.compiled.records import F32, F64, I16, I32, I64, U8, U32, Flag, Record
from acres_env.typing import Array, Table

PAGE_BYTES = 256
PAGE_WORDS = PAGE_BYTES // 4
CHUNK = 16  # Pages.

# Layers of pages. A page of bits is two planes of 32 words: a word per row, bit c for column c.
CROP = 0  # Samples: gone (crushed or harvested), then crushed.
SAMPLES_WORKED = 1  # Samples: tilled and seeded; the next layer has sprayed and seeded late.
CELLS_WORKED = 3  # The same for 0.25 m cells.
RUTS = 5  # 16 x 16 cells, a byte of millimetres each.
HEIGHTS = 6  # 8 x 8 cells, float32 metres of pits and spoil.
FIELD_STATES, PASSES, PRINTS = 7, 8, 9  # Lists of records.
SAVED_LAYERS = 10
COVERAGE = 10  # Samples that this job has worked, where the farm holds earlier work too.
LAYERS = 11

SEEDED_LATE = 3  # Of samples only: seed put among a crop that has come up, which is no plant yet.


STAMPS = ("wheel", "body", "tool", "print", "probe")
WHEEL, BODY, TOOL, PRINT, PROBE = range(5)

# Places in `Farm.counts`, after the crushed samples of each zone.
RUT_CELLS, JOB_DONE, FRESHLY_WORKED = 6, 7, 8
COUNTS = 9
RUT_AREA_MM = 10  # A deeper cell counts as rut area.

CACHE_COLUMNS, CACHE_ROWS = 4, 8  # In pages.
CACHE_ENTRIES = CACHE_COLUMNS * CACHE_ROWS
NO_TAG = 0x80008000  # The tag of an empty slot: that of a page farther away than any stamp.


class Farm(Record):
    """One farm state. Its marks are in the pool's pages; the rest is here."""

    index: I64  # Its row among the farms of the pool.
    clock_s: F64  # Farm time since the start of `day`.
    grown_s: F64  # The farm time up to which the fields have been watered and grown.
    day: I64  # Of the season.
    growth: F64  # Of all planted fields; negative: each field's own on `day`.
    wetness: F64  # Of all soil; negative: each field's own on `day`.
    counts: Annotated[Array, (np.int64, COUNTS)]
    passes: I64  # Lengths of the record lists.
    prints: I64
    overridden: Flag  # Whether any field has a FieldState.
    tilled: Flag
    aged: Flag  # Whether time was ever advanced, so that drilled seed may be a crop.
    logging: Flag
    version_1: Flag  # While a log of version 1 replays, under the rules that it was written by.
    agent: I32  # Who stamps now, and in which physics step.
    physics_step: I64

    job_field: I64  # The field to be worked, or 0.
    job_tool: I64  # What "worked" means there.
    job_left: I64  # Samples.
    job_repeats: Flag  # The job began on kept marks, so COVERAGE tells its work from earlier work.

    # Caches: all that follows can be rebuilt from the above and the pages.
    tally_stale: Flag
    has_earthworks: Flag  # Pits or spoil; it is renewed with the tally.
    first_directory: I64
    first_chunk: I64
    next_page: I64  # In that chunk, which is the newest.
    wet_field: I64  # The field that `wet_values` describes, or -1.
    wet_values: Annotated[Array, (np.float64, 3)]
    known_field: I64  # The field that the next three describe, or -1.
    known_crop: I64
    known_growth: F64
    known_drilled: Flag
    view_box: I64  # The pages last looked at, or -1.
    # A bit for each slot of the view:
    view_wanted: U32  # It is one of those pages.
    view_obstacles: U32  # It holds an obstacle.
    view_plants: U32  # It held plants when it was loaded.
    view_work: U32  # Likewise, work left.
    view_apart: U32  # Its work left is not just its plants.
    view_zoned: U32  # It has zones other than crop.
    view_fields: Annotated[Array, (np.uint16, CACHE_ENTRIES)]  # The only field of each slot, or 0.
    view_tags: Annotated[Array, (np.uint32, CACHE_ENTRIES)]
    recent: Annotated[Array, (np.uint32, 8 * LAYERS)]  # For each layer, four times: a tag, its directory.
    view_crop: Annotated[Array, (np.uint32, CACHE_ENTRIES * 32)]  # Plants that can be crushed.
    view_left: Annotated[Array, (np.uint32, CACHE_ENTRIES * 32)]  # Work left; without a job, the crop zone.
    view_blocked: Annotated[Array, (np.uint32, CACHE_ENTRIES * 32)]


class FieldState(Record):
    """A field that differs from what the world and the farm's start say."""

    gdd_c: F64
    thermal_c: F64  # Degree-days at soybean's values, planted or not.
    theta: F64
    pond_m: F64
    crop: I32
    drilled: Flag  # The crop stands only where the drill has passed.
    present: Flag
    cleared_crop: U8  # 1 + the kind of an earlier crop whose masks the field still holds, or 0.


class Pass(Record):
    """A straight stretch of one implement's work, and what decides the surface that it left."""

    x_m: F32  # The middle of its back edge.
    y_m: F32
    along_x: F32
    along_y: F32
    length_m: F32
    width_m: F32
    speed_mps: F32
    clock_s: F32
    theta: F32
    thermal_c: F32
    depth_mm: I16
    tool: U8


class Print(Record):
    """A straight stretch of tyre tracks."""

    x_m: F32  # Its middle.
    y_m: F32
    along_x: F32
    along_y: F32
    length_m: F32
    tyre_width_m: F32
    tyre_diameter_m: F32
    track_m: F32  # Between the left and the right tyre; 0 for a single one.


class Stamp(Record):
    """One call of a stamp, with all that is needed to repeat it."""

    kind: U8
    tool: U8
    agent: I16
    physics_step: I64
    clock_s: F64
    x_m: F64
    y_m: F64
    along_x: F64
    along_y: F64
    length_m: F64
    width_m: F64
    z_m: F64  # NaN: on the ground.
    amount: F64  # Wheel: pressure, Pa. Body: clearance, m. Tool: room, kg, or speed, m/s. Print: track, m.
    depth_m: F64  # Of the rut or the tool. Print: the tyre's diameter.


Eight = Annotated[Array, (np.float32, 8)]
# Rows of `Pool.rects`: the rectangles being stamped, a vehicle's poses, and its front wheels' headings.
FOOTPRINTS, PATH, STEERED = range(3)


class RectBatch(Record):
    """Up to eight rectangles that are stamped together: one part's footprints in successive steps."""

    x_m: Annotated[Array, (np.float64, 8)]
    y_m: Annotated[Array, (np.float64, 8)]
    along_x: Eight
    along_y: Eight
    length_m: Eight
    width_m: Eight  # Negative: no rectangle.
    clock_s: Annotated[Array, (np.float64, 8)]
    speed_mps: Annotated[Array, (np.float64, 8)]
    first: I64  # The rectangles from `first` up to `last` count.
    last: I64
    column: I64  # A cell, and how many more they reach to its west, east, south and north.
    row: I64
    box: Annotated[Array, (np.int32, 8)]
    edges_pitch_m: F64  # The columns that `Pool.edges` is ready for, or 0.


class Cursor(Record):
    free: I64  # Pages in the free chunks.
    first_free: I64
    bare: Flag  # No plant is near the body and wheels that stamp now.
    logged: I64
    backward: Flag  # The order in which the farms were last stepped.
    # The bunker during a cut.
    room_kg: F64
    taken: Annotated[Array, (np.int64, 3)]  # Samples of each crop.
    refused: Flag  # Whether one did not fit.


class Pool(NamedTuple):
    """The pages of the farms that one thread steps. Page 0 stays blank and stands for untouched ground."""

    words: Array  # uint32 (pages, 64)
    octets: Array  # The same memory as uint8 (pages, 256)
    heights_m: Array  # ... as float32 (pages, 64)
    field_states: Table  # ... as FieldState (pages, 6)
    passes: Table  # ... as Pass (pages, 5)
    prints: Table  # ... as Print (pages, 8)
    links: Array  # int64 (pages, 3), for directories: key, next in the bucket, next of the farm.
    buckets: Array  # uint32 (a power of two,)
    chunks: Array  # uint32 (pages / CHUNK,): the next chunk of the same farm, or the next free one.
    cursor: Table  # Cursor (1,)
    farms: Table  # Farm (farms,)
    tallies: Array  # uint16 (farms, pages in a field's box): samples left in each page; 8 spare for loads.
    log: Table  # Stamp
    wishes: Table  # Wishlist (1,)
    rects: Table  # Strokes (3,): scratch.
    grounds: Array  # uint32 (4, 8): scratch, the ground under each wheel in each step.
    edges: Array  # float32: scratch of `rectangle.sweep`.


class Soils(NamedTuple):
    """How tyres meet the ground."""

    classes: Table  # Soil
    templates: Table  # SurfaceTemplate, by surface class.
    field_classes: Array  # int32 (fields + 1,): the class to use in each field; -1: the ground's own.
    paved: Array  # uint8, by row of `world.grounds`: 1 where the surface is not soil.
    paved_pages: Array  # uint8, by ground page, filled on first use: 1 has no paving, 2 has some.


FIELD_STATES_PER_PAGE = PAGE_BYTES // FieldState.dtype.itemsize
PASSES_PER_PAGE = PAGE_BYTES // Pass.dtype.itemsize
PRINTS_PER_PAGE = PAGE_BYTES // Print.dtype.itemsize
