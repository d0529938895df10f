"""The kinds of tool, and what each does to the ground."""

WORKS = ("tilled", "seeded", "sprayed")
TILLED, SEEDED, SPRAYED = range(3)
TOOLS = ("none", "cutter", "digger", "tine", "disc", "drill", "boom")
NO_TOOL, CUTTER, DIGGER, TINE, DISC, DRILL, BOOM = range(7)
