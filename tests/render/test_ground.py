import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acres_env import FarmState
from acres_env.render import palette
from acres_env.render.canvas import Canvas
from acres_env.render.ground.painter import Camera, GroundPainter


def colour_at(farm, x, y, pixel_m=0.1, damage=False):
    """The mean colour of the square metre round a point."""
    side = round(1 / pixel_m)
    pen = GroundPainter(farm.world).paint(farm, Camera(complex(x, y), pixel_m, side, side), damage)
    return pen.canvas.pixels().mean(axis=(0, 1))


def likeness(colour, others):
    """The name of the nearest of `others`, whatever the light."""
    return min(
        others, key=lambda name: math.dist(colour / sum(colour), np.divide(others[name], sum(others[name])))
    )


@pytest.mark.parametrize("pixel_m", [0.1, 0.5])
def test_each_thing_is_drawn_where_it_lies_with_north_up(drawn, pixel_m):
    farm = FarmState(drawn)
    pen = GroundPainter(drawn).paint(
        farm, Camera(50 + 40j, pixel_m, round(120 / pixel_m), round(100 / pixel_m))
    )
    colours = {name: leaves[2] for name, leaves in palette.LEAF_COLOURS.items()}
    colours |= {name: palette.GROUND_COLOURS[name] for name in ("field", "grass", "beyond")}
    places = {"corn": (40, 60), "soybean": (65, 30), "field": (88, 40), "grass": (50, 8), "beyond": (-5, 40)}
    for name, (x, y) in (places | {"thicket": (23, 43)}).items():
        column, row, reach = round((x + 10) / pixel_m), round((90 - y) / pixel_m), round(1 / pixel_m)
        assert pen.pixel(complex(x, y)) == pytest.approx(complex(column, row))
        seen = pen.canvas.pixels()[row - reach : row + reach, column - reach : column + reach].mean(
            axis=(0, 1)
        )
        assert likeness(seen, colours | {"thicket": palette.THICKET}) == name


def test_every_kind_of_mark_has_a_look_of_its_own(drawn):
    def marked(call):
        farm = FarmState(drawn)
        for step in range(-8, 9):
            call(farm, 40 + 0.5 * step, 30, 0)
        return colour_at(farm, 40, 30)

    looks = [
        marked(lambda farm, *pose: None),
        marked(lambda farm, *pose: farm.body(*pose, 1, 8, 0.3)),
        marked(lambda farm, *pose: farm.cut(*pose, 8)),
        marked(lambda farm, *pose: farm.till(*pose, 8)),
        marked(lambda farm, *pose: farm.drill(*pose, 8)),
        marked(lambda farm, *pose: farm.spray(*pose, 8)),
        marked(lambda farm, *pose: farm.wheel(*pose, 8, 4, rut=0.1)),
    ]
    assert min(math.dist(one, other) for at, one in enumerate(looks) for other in looks[:at]) > 20


def test_damage_is_red_on_request(drawn):
    farm = FarmState(drawn)
    farm.body(40, 30, 0, 8, 8, 0.3)
    assert likeness(colour_at(farm, 40, 30, damage=True), palette.GROUND_COLOURS) == "damaged"


def test_wetter_soil_deeper_ruts_and_pits_are_darker(drawn):
    soils = [colour_at(FarmState(drawn, wetness=wetness), 88, 40).sum() for wetness in (0.1, 0.5, 0.9)]
    farm, ruts = FarmState(drawn), []
    for depth_m in (0, 0.01, 0.1):
        farm.wheel(88, 40, 0, 3, 9, rut=depth_m)
        ruts.append(colour_at(farm, 88, 40).sum())
    assert (np.diff([soils, ruts]) < -20).all()
    farm = FarmState(drawn)
    farm.dig(88, 40, 0, 2, 2)
    assert colour_at(farm, 88, 40).sum() < ruts[0] - 20


def test_a_pond_shows_as_water(drawn):
    farm, field = FarmState(drawn), np.array([3])

    def blue_share():
        pixels = GroundPainter(drawn).paint(farm, Camera(88 + 40j, 0.1, 100, 400)).canvas.pixels()
        return (pixels[..., 2] > pixels[..., 0]).mean()

    assert blue_share() == 0
    states = farm.field_states(field)
    states["pond_m"] = 0.05
    farm.set_field_states(field, states)
    assert blue_share() > 0.2


def test_taller_crop_casts_a_deeper_shadow_to_the_south_east(drawn):
    def beside_a_gap(growth):
        farm = FarmState(drawn, growth=growth)
        farm.till(40, 30, 0, 10, 10)
        return colour_at(farm, 35.7, 30).sum() / colour_at(farm, 44.3, 30).sum()

    bare, young, tall = map(beside_a_gap, (0.0, 0.2, 1.0))
    assert tall < young - 0.02 < bare - 0.04


CHANGES = [
    lambda farm, x, y: farm.wheel(x, y, 1, rut=0.05),
    lambda farm, x, y: farm.body(x, y, 2, 1, 1, 0.3),
    lambda farm, x, y: farm.cut(x, y, 0.5),
    lambda farm, x, y: farm.till(x, y, 0),
    lambda farm, x, y: farm.drill(x, y, 3),
    lambda farm, x, y: farm.spray(x, y, 1, 4),
    lambda farm, x, y: farm.dig(x, y),
    lambda farm, x, y: farm.set_wetness(y / 80),
    lambda farm, x, y: farm.replant(1),
    lambda farm, x, y: farm.restore_field(2),
]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(CHANGES), st.floats(45, 65), st.floats(25, 40)), min_size=1, max_size=6
    ),
    st.sampled_from([0.1, 0.28, 0.7]),
)
def test_kept_squares_never_show_an_older_state(drawn, changes, pixel_m):
    farm, painter, camera = FarmState(drawn), GroundPainter(drawn), Camera(55 + 32j, pixel_m, 160, 128)
    for change, x, y in changes:
        painter.paint(farm, camera)
        change(farm, x, y)
        kept, fresh = (each.paint(farm, camera).canvas.pixels() for each in (painter, GroundPainter(drawn)))
        assert np.array_equal(kept, fresh)


def test_shapes_cover_their_area_and_may_overhang_the_picture():
    def covered(draw):
        canvas = Canvas(np.zeros((60, 80, 3), np.uint8))
        draw(canvas)
        return canvas.pixels()[..., 0].sum() / 255

    white = palette.WHITE
    assert covered(lambda c: c.disc(40.3 + 30j, 9, white)) == pytest.approx(math.pi * 81, rel=0.01)
    assert covered(lambda c: c.box(40 + 30j, 50 + 6j, white, along=0.6 + 0.8j)) == pytest.approx(
        300, rel=0.01
    )
    assert covered(lambda c: c.disc(0j, 9, white)) == pytest.approx(math.pi * 81 / 4, rel=0.01)
    assert covered(lambda c: c.path(np.array([-1e6 + 9j, 1e6 + 9j]), 2, white)) == pytest.approx(
        160, rel=0.01
    )
    assert covered(lambda c: c.text(-500 - 500j, "far away", 12, white)) == 0
