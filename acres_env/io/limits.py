"""The most that one imported world may hold. Anything larger is refused before it is built."""

MAX_FILE_MB = 200  # All files of one import together, unzipped.
MAX_FILES = 20_000  # In one folder or zip file.
MAX_FEATURES = 20_000  # Of any kind, skipped ones included.
MAX_VERTICES = 2_000_000
MAX_POINT_ROWS = 200_000  # In a list of corners or other points.
MAX_ELEMENTS = 100_000  # Partfields, polygons, lines and crop types in task data.
MAX_RINGS = 1_000  # Of one field that is given as loose rings.
MAX_WIDTH_M = 200  # Of an obstacle or way that is drawn as a line or a point.
MAX_FIELDS = 5_000  # A world's ground table has 65,535 rows, and a field takes several.
MAX_CONTACTS = 200_000  # Pairs of polygons whose bounding boxes meet.
MAX_FIELD_KM = 20  # From side to side.
MAX_AREA_HA = 50_000  # Of all fields together.
MAX_WORLD_KM2 = 2_500  # The packed world's rectangle, over which its page tables are dense.
MAX_LATITUDE_DEG = 85
MAX_TERRAIN_KM2 = 1_000  # The packed world's rectangle, if it has heights; they then take 40 MB.
MAX_RASTER_PIXELS = 1_000_000_000  # Of an elevation file, under the land. The rest is never read.
MAX_RASTER_BLOCK = 100_000_000  # Pixels in one tile or strip, which is unpacked whole.
FINEST_PIXEL_M, COARSEST_PIXEL_M = 0.01, 250.0


def require_within(amount: float, limit: float, what: str, advice: str = "import a part of it") -> None:
    """Refuse an `amount` past its `limit`; `what` says what was counted, and in which unit."""
    if amount > limit:
        raise ValueError(f"{what}: {amount:,.0f} is over the limit of {limit:,.0f}; {advice}")
