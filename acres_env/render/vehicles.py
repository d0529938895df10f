"""A vehicle and its tool from above, at the size of the machine that is simulated."""

import cmath
import math

import numpy as np

from acres_env.render.canvas import Pen
from acres_env.render.palette import BLACK, BRIGHT_STEEL, GLASS, GRAIN, SPRAY, STEEL, TYRE, WHITE, Colour
from acres_env.vehicle.records import VehicleParams, VehicleState
from acres_env.vehicle.tools import NO_TOOL, SEEDED, SPRAYED, harvests, work_of

_TRACTOR_TYRE_M = 1.0  # A vehicle with smaller rear tyres is drawn as a utility vehicle.
_HIGH_CLEARANCE_M = 1.0  # One that clears this is drawn as a self-propelled sprayer.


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
    shade.box(machine.body_x_m - 0.25, complex(length_m + 0.6, machine.body_width_m), BLACK, 0.42, 0.6, 0.6)
    if machine.tool != NO_TOOL:
        # An enlarged boom would claim far more ground than it sprays.
        _draw_tool(
            pen, machine, vehicle, colour, max(machine.tool_width_m / zoom, min(machine.tool_width_m, 4))
        )
    if harvests(machine.tool) and not _is_combine(machine):
        on_tool_m = machine.tool_x_m - (0.2 if machine.tool_y_m else 1.2)
        bunker_m = min(on_tool_m, machine.body_rear_m - 1)
        _draw_bunker(pen, machine, vehicle, bunker_m, 1.5 + 1.7j, _tint(colour, BLACK, 0.25))
    _draw_wheels(pen, machine, vehicle)
    if _is_combine(machine):
        _draw_combine(pen, machine, vehicle, colour)
    elif machine.clearance_m >= _HIGH_CLEARANCE_M:
        _draw_sprayer(pen, machine, colour)
    elif machine.tyre_diameter_m[2] >= _TRACTOR_TYRE_M:
        _draw_tractor(pen, machine, colour)
    else:
        _draw_utility(pen, machine, colour)


def _is_combine(machine: VehicleParams) -> bool:
    """It steers with its rear wheels, and is not too small for a cab and a tank."""
    return bool(machine.pivot_x_m > 0 and machine.tyre_diameter_m[0] >= _TRACTOR_TYRE_M)


def _tint(colour: Colour, toward: Colour, share: float) -> Colour:
    red, green, blue = (round(own + (other - own) * share) for own, other in zip(colour, toward, strict=True))
    return red, green, blue


def _draw_wheels(pen: Pen, machine: VehicleParams, vehicle: VehicleState) -> None:
    for wheel in range(4):
        hub = complex(machine.wheel_x_m[wheel], machine.wheel_y_m[wheel])
        diameter_m, width_m = float(machine.tyre_diameter_m[wheel]), float(machine.tyre_width_m[wheel])
        pen.line(hub.real, hub, 0.2, STEEL)
        tyre = pen.moved(hub, cmath.rect(1, vehicle.steer_rad * machine.wheel_steer[wheel]))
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


def _along(machine: VehicleParams, rear: float, front: float, width: float) -> tuple[complex, complex]:
    """The middle and the size of a part, from shares of the body's length and width."""
    middle_m = machine.body_rear_m + (rear + front) / 2 * machine.body_length_m
    return complex(middle_m), complex((front - rear) * machine.body_length_m, width * machine.body_width_m)


def _draw_cab(pen: Pen, middle: complex, size: complex) -> None:
    pen.box(middle, size, GLASS, corner_m=0.35)
    pen.box(middle - 0.08 * size.real, size * 0.82, _tint(WHITE, STEEL, 0.1), corner_m=0.28)


def _draw_combine(pen: Pen, machine: VehicleParams, vehicle: VehicleState, colour: Colour) -> None:
    """From the back: the straw spreader, the engine, the grain tank and the cab."""
    dark = _tint(colour, BLACK, 0.25)
    pen.box(*_along(machine, 0, 0.1, 0.62), STEEL, corner_m=0.2)
    pen.box(*_along(machine, 0.05, 0.45, 0.66), dark, corner_m=0.4)
    pen.box(*_along(machine, 0.4, 0.8, 0.72), dark, corner_m=0.2)
    pen.box(*_along(machine, 0.07, 0.42, 0.56), colour, corner_m=0.3)
    for slat in (0.25, 0.285, 0.32, 0.355):
        pen.box(*_along(machine, slat, slat + 0.016, 0.36), TYRE, 0.7)
    middle, size = _along(machine, 0.43, 0.76, 0.66)
    _draw_bunker(pen, machine, vehicle, middle, size, colour)
    _draw_cab(pen, *_along(machine, 0.77, 1, 0.52))
    # The unloading auger lies back along the left side, and swings out to unload.
    hinge, auger_m = middle + 0.45 * size.real + 0.58j * size.imag, 0.66 * machine.body_length_m
    spout = hinge + auger_m * (1j if vehicle.unloaded_kg else cmath.rect(1, 3.17))
    pen.line(hinge, spout, 0.42, _tint(colour, BLACK, 0.5))
    pen.line(hinge, spout, 0.24, _tint(colour, WHITE, 0.15))
    pen.box(spout, 0.5 + 0.5j, GRAIN if vehicle.unloaded_kg else TYRE, corner_m=0.15)


def _draw_bunker(
    pen: Pen, machine: VehicleParams, vehicle: VehicleState, middle: complex, size: complex, colour: Colour
) -> None:
    inside, fill = size - (0.3 + 0.3j), vehicle.bunker_kg and vehicle.bunker_kg / machine.bunker_kg
    pen.box(middle, size, colour, corner_m=0.16)
    pen.box(middle, inside, TYRE, corner_m=0.08)
    if fill > 0:
        pen.box(middle, inside * fill**0.5, GRAIN, corner_m=0.6 - 0.5 * fill)


def _draw_sprayer(pen: Pen, machine: VehicleParams, colour: Colour) -> None:
    """A narrow frame between the wheels, with the tank, the cab and the bonnet in a row."""
    pen.box(*_along(machine, 0, 0.98, 0.3), STEEL)
    pen.box(*_along(machine, 0.7, 1, 0.4), _tint(colour, BLACK, 0.2), corner_m=0.3)
    pen.box(*_along(machine, 0.72, 0.98, 0.26), colour, corner_m=0.2)
    middle, size = _along(machine, 0.04, 0.47, 0.66)
    pen.box(middle, size + (0.14 + 0.14j), colour, corner_m=0.6)
    pen.box(middle, size - (0.14 + 0.14j), _tint(WHITE, GRAIN, 0.2), corner_m=0.5)
    pen.box(middle, 0.5 + 0.5j, colour, corner_m=0.25)
    _draw_cab(pen, *_along(machine, 0.49, 0.77, 0.6))


def _draw_header(pen: Pen, machine: VehicleParams, width_m: float, paint: Colour) -> None:
    """The feeder house, the trough with its auger, and a divider between each two rows."""
    middle, length_m = complex(machine.tool_x_m, machine.tool_y_m), machine.tool_length_m
    gap_m = middle.real - machine.wheelbase_m / 2
    pen.box(middle.real - gap_m / 2, complex(gap_m, 0.38 * machine.body_width_m), _tint(paint, BLACK, 0.35))
    pen.box(middle, complex(length_m + 0.2, width_m + 0.2), BLACK, 0.35, 0.2, 0.5)
    for left_m in np.linspace(-0.5, 0.5, max(round(width_m / 0.76), 1) + 1) * (width_m - 0.3):
        divider = middle + 1j * left_m
        pen.line(divider, divider + 0.52 * length_m, 0.16, paint)
        pen.line(divider - 0.1 * length_m, divider + 0.24 * length_m, 0.36, paint)
    pen.box(middle - 0.25 * length_m, complex(0.5 * length_m, width_m), paint, corner_m=0.1)
    pen.box(middle - 0.25 * length_m, complex(0.26 * length_m, width_m - 0.3), TYRE, 0.85)
    pen.box(middle - 0.25 * length_m, complex(0.1 * length_m, width_m - 0.4), BRIGHT_STEEL)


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
    if harvests(machine.tool) and middle.real > machine.wheelbase_m / 2:
        _draw_header(pen, machine, width_m, paint)
        return
    across = [middle + 1j * width_m * share for share in np.linspace(-0.45, 0.45, round(width_m / 0.45) + 1)]
    pen.line(math.copysign(machine.wheelbase_m / 2, middle.real), middle.real, 0.24, STEEL)
    pen.line(middle.real, middle, 0.3, STEEL)
    if work_of(machine.tool) == SPRAYED:
        if vehicle.tool_on:
            pen.box(middle - 0.4, complex(1.2 * length_m, width_m), _tint(SPRAY, WHITE, 0.7), 0.7, 0.3, 0.8)
        pen.box(middle, complex(0.24, width_m), paint)
        if machine.clearance_m < _HIGH_CLEARANCE_M:  # A self-propelled sprayer has its own tank.
            pen.box(middle + 0.3, 0.95 + 1.6j, _tint(WHITE, GRAIN, 0.2), corner_m=0.35)
            pen.box(middle + 0.3, 0.35 + 0.35j, paint, corner_m=0.2)
        return
    pen.box(middle + 0.1, complex(length_m + 0.3, width_m + 0.2), BLACK, 0.35, 0.2, 0.5)
    for place in across:
        pen.line(place - 0.6 * length_m, place + 0.75 * length_m, 0.13, BRIGHT_STEEL)
    pen.box(middle - 0.1 * length_m, complex(0.8 * length_m, width_m), paint, corner_m=0.1)
    inside = BRIGHT_STEEL if work_of(machine.tool) == SEEDED else TYRE
    pen.box(middle - 0.1 * length_m, complex(0.36 * length_m, width_m - 0.3), inside, 0.85)
