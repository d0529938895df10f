"""The specification's stamps, sample by sample, with nothing of the kernels in them."""

import math

import numpy as np

HEIGHT_M = {"corn": 2.5, "soybean": 0.9, "potato": 0.5}
YIELD_KG_M2 = {"corn": 1.1, "soybean": 0.35, "potato": 4.0}
SAMPLE_M2 = 1.52 / 16
DOUBT_M = 2e-5  # Float32 may put a point this near an edge on either side of it.


def depth_inside(xs, ys, x, y, heading, length, width):
    """How far each point lies inside a rectangle; negative outside."""
    dx, dy, fx, fy = xs - x, ys - y, math.cos(heading), math.sin(heading)
    return np.minimum(length / 2 - abs(dx * fx + dy * fy), width / 2 - abs(-dx * fy + dy * fx))


class PlainFarm:
    """Arrays of (patches, 16), in the order of the bits."""

    def __init__(self, world, growth=1.0):
        j, i = np.divmod(np.arange(16), 4)
        self.x = world.patch_xy[:, :1] + 0.38 * (i - 1.5)
        self.y = world.patch_xy[:, 1:] + 0.25 * (j - 1.5)
        self.z = world.height_at(*world.patch_xy.T)[:, None]
        self.crop = np.array([world.field(int(field)).crop for field in world.patch_field])[:, None]
        self.height = np.vectorize(HEIGHT_M.get)(self.crop) * (0.03 + 0.97 * growth)
        self.sample_kg = np.vectorize(YIELD_KG_M2.get)(self.crop) * SAMPLE_M2
        self.zone, self.growth, self.world = world.zone_at(self.x, self.y), growth, world
        self.crushed, self.harvested = np.zeros(self.x.shape, bool), np.zeros(self.x.shape, bool)
        self.doubtful = np.zeros(self.x.shape, bool)

    def _under(self, x, y, heading, length, width, z):
        depth = depth_inside(self.x, self.y, x, y, heading, length, width)
        self.doubtful |= abs(depth) < DOUBT_M
        return (depth >= 0) & (abs(self.z - (self.world.height_at(x, y) if z is None else z)) <= 1)

    def _crush(self, chosen):
        new = chosen & ~self.crushed & ~self.harvested & (self.growth > 0.02)
        self.crushed |= new
        return new.sum() * SAMPLE_M2

    def wheel(self, x, y, heading, width, contact_area, pressure, speed, dt, z=None):
        length = max(0.15, contact_area / width) + abs(speed) * dt
        return self._crush(self._under(x, y, heading, length, width, z) & (pressure > 10_000))

    def body(self, x, y, heading, length, width, clearance, z=None):
        return self._crush(self._under(x, y, heading, length, width, z) & (self.height > clearance))

    def cut(self, x, y, heading, width, z=None):
        return self._take(self._under(x, y, heading, 0.8, width, z) & (self.crop != "potato") & ~self.crushed)

    def lift(self, x, y, heading, width, z=None):
        return self._take(self._under(x, y, heading, 0.8, width, z) & (self.crop == "potato"))

    def _take(self, chosen):
        new = chosen & ~self.harvested & (self.growth >= 1)
        self.harvested |= new
        self.crushed &= ~new
        return (new * self.sample_kg).sum()

    def assert_equals(self, farm):
        for mask, expected in zip(farm.masks(), (self.crushed, self.harvested), strict=True):
            assert not ((bits_of(mask) != expected) & ~self.doubtful).any()
        crushed = bits_of(farm.masks()[0])
        by_zone = np.bincount(self.zone[crushed], minlength=6) * SAMPLE_M2
        np.testing.assert_allclose(farm.crushed_m2_by_zone, by_zone, atol=1e-9)


def bits_of(masks):
    return (masks[:, None] >> np.arange(16) & 1).astype(bool)
