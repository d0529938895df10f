import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from world.importing.boundaries import square, write

from acres_env.world.importing.clustering import FieldBoxes
from acres_env.world.importing.importer import import_layout
from acres_env.world.importing.splits import assign_splits
from acres_env.world.lattice import CROPS


def dealt(corners_m, crops=None, ties=None):
    corners = np.array(corners_m, dtype=float)
    boxes = np.hstack([corners, corners + 100]) / 111_320
    ties = np.arange(len(boxes)) if ties is None else np.array(ties)
    return assign_splits(FieldBoxes(boxes, ties), crops or ["corn"] * len(boxes))


def farm(x_m, columns, rows):
    return [(x_m + 105 * column, 105 * row) for column in range(columns) for row in range(rows)]


def test_scattered_fields_go_sixty_twenty_twenty():
    assert Counter(dealt([(5000 * n, 0) for n in range(50)])) == {"train": 30, "val": 10, "test": 10}


@pytest.mark.parametrize("farms", [3, 4, 5, 10])
def test_farms_stay_whole(farms):
    splits = np.reshape(dealt([at for n in range(farms) for at in farm(9000 * n, 3, 4)]), (farms, 12))
    assert (splits == splits[:, :1]).all()
    assert set(splits[:, 0]) == {"train", "val", "test"}


def test_one_farm_is_cut_into_three_blocks():
    splits = np.reshape(dealt(farm(0, 20, 5)), (20, 5))
    assert Counter(splits.ravel().tolist()) == {"train": 60, "val": 20, "test": 20}
    assert np.count_nonzero(splits[1:] != splits[:-1]) == 2 * 5


def test_the_only_field_of_a_crop_can_be_trained_on():
    assert dealt([(5000 * n, 0) for n in range(5)], ["corn"] * 4 + ["potato"])[-1] == "train"


def test_a_lone_field_stays_with_the_farm_beside_it():
    splits = dealt([(0, -200), *farm(0, 20, 5)])
    assert splits[0] == splits[1]


@pytest.mark.parametrize(("count", "expected"), [(1, {"train"}), (2, {"train", "test"})])
def test_too_few_fields(tmp_path, count, expected):
    layout = import_layout(write(tmp_path / "f.geojson", [square(110 * n, 0) for n in range(count)]))
    assert {field.split for field in layout.fields} == expected
    assert layout.notes[-1].endswith("empty: val, test." if count == 1 else "empty: val.")


@given(
    st.lists(
        st.tuples(
            st.integers(0, 3), st.integers(0, 6), st.integers(0, 6), st.sampled_from([*CROPS, "empty"])
        ),
        min_size=1,
        max_size=60,
        unique_by=lambda field: field[:3],
    )
)
def test_every_split_holds_each_crop_where_there_are_enough_fields(fields):
    crops = [field[3] for field in fields]
    splits = dealt([(9000 * district + 105 * x, 105 * y) for district, x, y, _ in fields], crops)
    for kinds in ([*CROPS, "empty"], CROPS, *([crop] for crop in CROPS)):
        held = [split for split, crop in zip(splits, crops, strict=True) if crop in kinds]
        assert len(set(held)) == min(3, len(held))


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20))
def test_tied_fields_are_never_parted(ties):
    splits = dealt(farm(0, len(ties), 1), ties=ties)
    assert len(set(zip(ties, splits, strict=True))) == len(set(ties))
    assert len(set(splits)) == min(3, len(set(ties)))


def test_the_order_of_files_and_features_changes_nothing(tmp_path):
    draw = random.Random(1)
    rows = [
        (f"f{n}", square(draw.uniform(0, 2500), draw.uniform(0, 900)), draw.choice(CROPS)) for n in range(40)
    ]
    rows.append(("copy", *rows[0][1:]))
    results = []
    for _ in range(3):
        draw.shuffle(rows)
        files = []
        for part in (rows[:15], rows[15:]):
            names, shapes, crops = zip(*part, strict=True)
            files.append(write(tmp_path / f"{len(part)}.geojson", shapes, name=names, crop=crops))
        results.append(
            {field.name: (field.split, field.polygon.wkb) for field in import_layout(files).fields}
        )
    assert results[0] == results[1] == results[2]
