"""The world as kernels read it: frozen, C-contiguous arrays."""

from typing import NamedTuple

from acres_env.compiled.records import F32, F64, I16, I32, U8, U64, Flag, Record
from acres_env.typing import Array, Table


class PageOwner(Record):
    """The patch slots that one field has in one page."""

    patches: U64  # Bit 8 * row + column, counted from the page's south-west patch.
    field: I32  # 0 where the page has no slot.
    more: I32  # The row of the page's next owner, or 0.


class Ground(Record):
    """What lies at a 0.5 m ground cell."""

    field: I32  # The field whose polygon holds the cell's centre, or 0.
    zone: U8
    surface: U8
    soil: I16  # Soil library class from the field's preset or the soil unit's texture group.


class FieldRow(Record):
    """One field; row 0 stands for all land outside the fields."""

    crop: I32  # Kind, or NO_CROP.
    patches: I32  # Slots, planted or not.
    page_column: I32  # The box of pages that holds every slot.
    page_row: I32
    page_columns: I32
    page_rows: I32
    edge_first: I32  # Its rows of `WorldArrays.sites`.
    edge_count: I32
    inner_first: I32
    inner_count: I32
    wetness: F64  # Start wetness from a field setup; negative where there is none.
    wilting: F64  # Water contents of its main soil, m3/m3.
    field_capacity: F64
    saturated: F64


class SpawnPoint(Record):
    """A place on a field's outer boundary or deep in its crop, for starts and goals."""

    x_m: F64
    y_m: F64
    out_x: F32  # Unit vector of the shortest way out of the field.
    out_y: F32
    depth_m: F32  # How far that is; 0 on the boundary.


class GateRow(Record):
    """One field's gate."""

    present: Flag  # Whether the field is enclosed.
    x_m: F64  # The middle of the gap, on the field's boundary.
    y_m: F64
    in_x: F64  # Unit vector into the field.
    in_y: F64


class FieldDay(Record):
    """One field at the start of one day of the season."""

    growth: F32  # From its planting date, without water stress.
    theta: F32  # Water content, m3/m3.
    pond_m: F32


class Crop(Record):
    """One crop kind."""

    base_c: F64
    cap_c: F64
    maturity_gdd_c: F64
    yield_kg_m2: F64
    height_m: F64


class Terrain(Record):
    """How to read the height arrays."""

    step_m: F64  # Between the nodes of `WorldArrays.heights_m`.
    steep: Flag  # Whether two points under one vehicle can differ by more than 1 m in height.


class WorldArrays(NamedTuple):
    """Rows run south to north and columns west to east."""

    parts: Table  # PageOwner; page (row, column) starts at row * columns + column, overflow rows follow.
    page_planes: Array  # int32 (rows, columns, 4): planes of zone-code bits 0, 1, 2, then of obstacles.
    planes: Array  # uint32 (n, 32): a word per sample row, bit c for column c. Plane 0 is clear, 1 is full.
    ground_index: Array  # int32 (rows, columns): the ground page of each 8 m block.
    ground_pages: Array  # uint16 (n, 16, 16): rows of `grounds`. Page 0 lies beyond the world's edge.
    grounds: Table  # Ground; row 0 lies beyond the world's edge and is an obstacle.
    heights_m: Array  # float32 (rows, columns), at least 2 x 2: the terrain's nodes.
    edits_m: Array  # float32 (rows, columns) at the survey nodes; (0, 0) without edits.
    terrain: Table  # Terrain (1,)
    fields: Table  # FieldRow (fields + 1,), by field id.
    sites: Table  # SpawnPoint
    days: Table  # FieldDay (days, fields + 1)
    crops: Table  # Crop (3,)
    gates: Table  # GateRow (fields + 1,), by field id.
