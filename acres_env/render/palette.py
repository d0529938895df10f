"""The colours of every picture, as red, green and blue from 0 to 255."""

Colour = tuple[int, int, int]

PAPER: Colour = (250, 249, 245)
INK: Colour = (38, 40, 44)
BEYOND: Colour = (228, 227, 222)  # Past the world's edge.
OBSTACLE: Colour = (58, 74, 66)

CROP_COLOURS: dict[str, Colour] = {
    "corn": (236, 196, 84),
    "soybean": (104, 168, 100),
    "potato": (184, 140, 192),
    "empty": (206, 182, 152),
}
SURFACE_COLOURS: dict[str, Colour] = {
    "field": (222, 208, 184),
    "asphalt": (88, 90, 98),
    "concrete": (214, 214, 216),
    "gravel": (168, 164, 158),
    "grass_lane": (176, 196, 146),
    "grass": (210, 226, 186),
    "dirt": (168, 132, 96),
}
SPLIT_COLOURS: dict[str, Colour] = {"train": (104, 98, 84), "val": (24, 104, 208), "test": (208, 44, 56)}
