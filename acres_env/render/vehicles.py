"""A vehicle and its tool from above, at the size of the machine that is simulated."""

import cmath

import numpy as np

from acres_env.render.canvas import Pen
from acres_env.render.palette import BLACK, BRIGHT_STEEL, GLASS, GRAIN, SPRAY, STEEL, TYRE, WHITE, Colour
from acres_env.vehicle.records import VehicleParams, VehicleState
from acres_env.vehicle.tools import NO_TOOL, SEEDED, SPRAYED, harvests, work_of

_TRACTOR_TYRE_M = 1.0  # A vehicle with smaller rear tyres is drawn as a utility vehicle.


def draw_vehicle(
    world: Pen, machine: VehicleParams, vehicle: VehicleState, colour: Colour, least_px: float
) -> None:
    """A vehicle that would be shorter than `least_px` is enlarged, and ringed."""
    length_m = machine.body_length_m
    zoom = max(1.0, least_px / (length_m * abs(world.unit)))
    pen = world.moved(complex(vehicle.x_m, vehicle.y_m), complex(vehicle.along_x, vehicle.along_y) * zoom)
    if zoom > 1:
        pen.canvas.disc(pen.origin, 1.3 * least_px, WHITE, 0.3)
        pen.canvas.disc(pen.origin, 1.3 * least_px, WHITE, 0.9, rim=least_px / 10)
    shade = pen._replace(origin=pen.origin + (0.45 + 0.45j) * machine.clearance_m * 2 * abs(pen.unit))
    shade.box(0.1, complex(length_m + 0.6, machine.body_width_m), BLACK, 0.42, 0.6, 0.6)
    if machine.tool != NO_TOOL:
        # An enlarged boom would claim far more ground than it sprays.
        width_m = max(machine.tool_width_m / zoom, min(machine.tool_width_m, 4))
        _draw_tool(pen, machine, vehicle, colour, width_m)
    _draw_wheels(pen, machine, vehicle)
    if machine.tyre_diameter_m[2] >= _TRACTOR_TYRE_M:
        _draw_tractor(pen, machine, colour)
    else:
        _draw_utility(pen, machine, colour)


def _tint(colour: Colour, toward: Colour, fraction: float) -> Colour:
    red, green, blue = (
        round(own + (other - own) * fraction) for own, other in zip(colour, toward, strict=True)
    )
    return red, green, blue


def _draw_wheels(pen: Pen, machine: VehicleParams, vehicle: VehicleState) -> None:
    for wheel in range(4):
        hub = complex(machine.wheel_x_m[wheel], machine.wheel_y_m[wheel])
        diameter_m, width_m = float(machine.tyre_diameter_m[wheel]), float(machine.tyre_width_m[wheel])
        pen.line(hub.real, hub, 0.2, STEEL)
        tyre = pen.moved(hub, cmath.rect(1, vehicle.steer_rad if wheel < 2 else 0))
        tyre.box(0, complex(diameter_m, width_m), TYRE, corner_m=0.3 * width_m)
        for lug in (-0.3, -0.1, 0.1, 0.3):
            tyre.box(lug * diameter_m, complex(0.06 * diameter_m, 0.8 * width_m), STEEL, 0.8)


def _draw_tractor(pen: Pen, machine: VehicleParams, colour: Colour) -> None:
    base_m, track_m = machine.wheelbase_m, machine.track_m
    nose_m = machine.body_front_m
    pen.box(nose_m - 0.2, complex(0.4, 0.36 * track_m), STEEL, corner_m=0.1)
    bonnet = complex(nose_m - 0.1, 0.5 * track_m)
    pen.box((nose_m - 0.3) / 2, bonnet, _tint(colour, BLACK, 0.2), corner_m=0.28)
    pen.box((nose_m - 0.4) / 2, complex(nose_m - 0.3, 0.32 * track_m), colour, corner_m=0.2)
    pen.box(0.5 * nose_m, complex(0.55 * nose_m, 0.06 * track_m), WHITE, 0.3)
    for side in (0.42j, -0.42j):
        mudguard = complex(0.42 * base_m, 0.26 * track_m)
        pen.box(-0.46 * base_m + side * track_m, mudguard, colour, corner_m=0.14)
    pen.box(-0.27 * base_m, complex(0.72 * base_m, 0.74 * track_m), GLASS, corner_m=0.3)
    pen.box(-0.32 * base_m, complex(0.54 * base_m, 0.64 * track_m), _tint(WHITE, STEEL, 0.1), corner_m=0.22)
    pen.box(-0.3 * base_m, complex(0.24 * base_m, 0.32 * track_m), STEEL, 0.16, corner_m=0.1)


def _draw_utility(pen: Pen, machine: VehicleParams, colour: Colour) -> None:
    base_m, width_m = machine.wheelbase_m, 0.9 * machine.track_m
    length_m = machine.body_length_m + 0.3
    pen.box(machine.body_x_m - 0.15, complex(length_m, width_m), colour, corner_m=0.3)
    pen.box(-0.44 * base_m, complex(0.32 * base_m, 0.8 * width_m), STEEL)
    pen.box(0.12 * base_m, complex(0.6 * base_m, 0.94 * width_m), GLASS, corner_m=0.15)
    pen.box(0.05 * base_m, complex(0.48 * base_m, 0.9 * width_m), _tint(WHITE, STEEL, 0.1), corner_m=0.14)


def _draw_tool(
    pen: Pen, machine: VehicleParams, vehicle: VehicleState, colour: Colour, width_m: float
) -> None:
    """A tool that is off is grey."""
    middle, length_m = complex(machine.tool_x_m, machine.tool_y_m), machine.tool_length_m
    paint = _tint(colour, BLACK, 0.12) if vehicle.tool_on else _tint(STEEL, WHITE, 0.3)
    across = [
        middle + 1j * width_m * fraction for fraction in np.linspace(-0.45, 0.45, round(width_m / 0.45) + 1)
    ]
    pen.line(-machine.wheelbase_m / 2, middle.real, 0.24, STEEL)
    pen.line(middle.real, middle, 0.3, STEEL)
    if work_of(machine.tool) == SPRAYED:
        if vehicle.tool_on:
            pen.box(middle - 0.4, complex(1.2 * length_m, width_m), _tint(SPRAY, WHITE, 0.7), 0.7, 0.3, 0.8)
        pen.box(middle, complex(0.24, width_m), paint)
        pen.box(middle + 0.3, 0.95 + 1.6j, _tint(WHITE, GRAIN, 0.2), corner_m=0.35)
        pen.box(middle + 0.3, 0.35 + 0.35j, paint, corner_m=0.2)
        return
    pen.box(middle + 0.1, complex(length_m + 0.3, width_m + 0.2), BLACK, 0.35, 0.2, 0.5)
    for place in across:
        pen.line(place - 0.6 * length_m, place + 0.75 * length_m, 0.13, BRIGHT_STEEL)
    pen.box(middle - 0.1 * length_m, complex(0.8 * length_m, width_m), paint, corner_m=0.1)
    inside = BRIGHT_STEEL if work_of(machine.tool) == SEEDED else TYRE
    pen.box(middle - 0.1 * length_m, complex(0.36 * length_m, width_m - 0.3), inside, 0.85)
    if harvests(machine.tool):
        bunker, fill = middle.real - (0.2 if machine.tool_y_m else 1.2), vehicle.bunker_kg / machine.bunker_kg
        pen.box(bunker, 1.5 + 1.7j, _tint(colour, BLACK, 0.25), corner_m=0.16)
        pen.box(bunker, 1.2 + 1.4j, TYRE, corner_m=0.08)
        if fill > 0:
            pen.box(bunker, (1.2 + 1.4j) * fill**0.5, GRAIN, corner_m=0.6 - 0.5 * fill)
