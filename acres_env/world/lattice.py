"""The grids and codes that the whole simulator shares.

Every grid starts at the world's south-west corner, with x east and y north. The centre of
column c, row r of a grid lies at ((c + 0.5) * pitch_x, (r + 0.5) * pitch_y).
"""

PATCH_X_M, PATCH_Y_M = 1.52, 1.0
SAMPLE_X_M, SAMPLE_Y_M = 0.38, 0.25
SAMPLE_M2 = SAMPLE_X_M * SAMPLE_Y_M
PAGE = 32  # Samples along each side of a page, which is 8 x 8 patches.
PAGE_X_M, PAGE_Y_M = PAGE * SAMPLE_X_M, PAGE * SAMPLE_Y_M

CELL_M = 0.25  # Ruts, field work, pits and spoil.
CELL_M2 = CELL_M * CELL_M
GROUND_M = 0.5  # Zones, and what a tyre stands on.
GROUND_PAGE = 16  # Ground cells along each side of a ground page.
SURVEY_M = 1.524  # Between the nodes of terrain edits; node (0, 0) is the world's corner.

GATE_M, APRON_M = 10.0, 14.0  # The width of a gate and of its apron, and the apron's depth.

CROPS = ("corn", "soybean", "potato")
CORN, SOYBEAN, POTATO = range(3)
NO_CROP = -1

ZONES = ("crop", "lane", "verge", "edge_band", "obstacle", "other")
ZONE_CROP, ZONE_LANE, ZONE_VERGE, ZONE_EDGE_BAND, ZONE_OBSTACLE, ZONE_OTHER = range(6)

SURFACES = ("field", "asphalt", "concrete", "gravel", "grass_lane", "grass", "dirt")
SPLITS = ("train", "val", "test")
