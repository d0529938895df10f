"""Random sequences of calls on a farm of the hand-drawn world."""

import math
from dataclasses import replace

from hypothesis import strategies as st
from world.drawn import small_farm

from acres_env.world.build import build_world

x, y, heading = st.floats(-3, 103), st.floats(-3, 83), st.floats(-math.pi, math.pi)
size, field = st.floats(0.2, 12), st.integers(1, 3)
crop = st.sampled_from(["corn", "soybean", "potato"])


def drawn_world(crop):
    """Field 1 has `crop`, 2 is soybean and 3 is empty."""
    layout = small_farm()
    return build_world(replace(layout, fields=(replace(layout.fields[0], crop=crop), *layout.fields[1:])))


def call(name, *args, **keywords):
    return st.tuples(st.just(name), st.tuples(*args), st.fixed_dictionaries(keywords))


drives = st.lists(
    st.one_of(
        call("wheel", x, y, heading, speed=st.floats(0, 60)),
        call("wheel", x, y, heading, speed=st.floats(0, 60), rut=st.floats(0, 0.3)),
        call("body", x, y, heading, size, size, st.floats(0, 1)),
        call("cut", x, y, heading, size, st.floats(0, 20)),
        call("lift", x, y, heading, size),
        call("till", x, y, heading, size, size, tool=st.sampled_from(["tine", "disc"])),
        call("drill", x, y, heading, size, size, crop=st.none() | crop),
        call("spray", x, y, heading),
        call("dig", x, y, heading, size, size, st.floats(0, 1)),
        call("spoil", x, y, st.floats(0, 5000)),
        call("advance", st.floats(0, 150)),
        call("set_wetness", st.floats(0, 1), st.none() | field),
        call("sow", field, crop | st.just("empty")),
        call("restore_field", field),
    ),
    min_size=8,
    max_size=25,
)
starts = st.sampled_from([{}, {"date": "04-10"}, {"date": "07-01", "wetness": 0.8}, {"growth": 0.3}])


def drive(farm, calls):
    return [getattr(farm, name)(*args, **keywords) for name, args, keywords in calls]
