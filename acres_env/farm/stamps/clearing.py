"""Clearing marks: of a whole farm, or the crop masks of one field."""

from acres_env.compiled.jit import device_function, kernel
from acres_env.compiled.numba_internals.by_reference import by_reference
from acres_env.compiled.simd import LANES, andnot, load, store
from acres_env.farm.layers import CROP
from acres_env.farm.memory.page_table import find_page, free_pages, invalidate_caches
from acres_env.farm.memory.records import COUNTS, PAGE_WORDS, Farm, Pool
from acres_env.farm.stamps.crop import count_zones
from acres_env.farm.stamps.local_cache import part_of, patch_samples
from acres_env.world.arrays import WorldArrays
from acres_env.world.lattice import PAGE


@device_function
def clear_farm(pool: Pool, farm: Farm) -> None:
    free_pages(pool, farm)
    farm.clock_s, farm.physics_step, farm.passes, farm.prints = 0.0, 0, 0, 0
    farm.grown_s = 0.0
    farm.overridden = farm.tilled = farm.aged = False
    for place in range(COUNTS):
        farm.counts[place] = 0


@kernel
def clear_field_masks(world: WorldArrays, pool: Pool, index: int, field: int) -> None:
    """Make every sample of a field stand again."""
    world, pool = by_reference(world), by_reference(pool)
    farm = pool.farms[index]
    box = world.fields[field]
    for row in range(box.page_row, box.page_row + box.page_rows if farm.pages.first_directory else 0):
        for column in range(box.page_column, box.page_column + box.page_columns):
            part = part_of(world, field, column, row)
            marks = find_page(pool, farm, CROP, column, row) * PAGE_WORDS
            for first in range(0, PAGE if part >= 0 and marks else 0, LANES):
                samples, at = patch_samples(world.parts[part].patches, first), marks + first
                count_zones(world, farm, column, row, first, load(pool.words, at + PAGE) & samples, -1)
                store(pool.words, at, andnot(load(pool.words, at), samples))
                store(pool.words, at + PAGE, andnot(load(pool.words, at + PAGE), samples))
    invalidate_caches(farm)
