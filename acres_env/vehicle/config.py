"""Vehicles and tools as users describe them."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from acres_env import configs
from acres_env.checks import Settings
from acres_env.typing import Table
from acres_env.vehicle.dynamics import GRAVITY_MPS2
from acres_env.vehicle.geometry import tool_travel_m
from acres_env.vehicle.records import ACTION_S, DT_S, LOAD_STEP_KG, VehicleParams
from acres_env.vehicle.tools import TOOL_NAMES, TOOLS, Tool, tool_code
from acres_env.vehicle.tyres import longest_contact_m


class VehicleConfig(Settings):
    name: str
    wheelbase_m: float = Field(ge=1, le=6)
    track_m: float = Field(ge=0.5, le=4)
    front_overhang_m: float = Field(ge=0, le=3)
    clearance_m: float = Field(ge=0.01, le=5)
    mass_kg: float = Field(ge=50, le=60_000)
    front_share: float = Field(gt=0, lt=1)
    front_tyre_width_m: float = Field(ge=0.05, le=1.5)
    rear_tyre_width_m: float = Field(ge=0.05, le=1.5)
    front_tyre_diameter_m: float = Field(ge=0.2, le=3)
    rear_tyre_diameter_m: float = Field(ge=0.2, le=3)
    turning_radius_m: float = Field(le=50)  # Of the middle of the rear axle.
    engine_kw: float = Field(gt=0, le=2000)
    drivetrain_efficiency: float = Field(gt=0, le=1)
    top_speed_mps: float = Field(ge=0.1, le=10)
    reverse_speed_mps: float = Field(ge=0, le=10)
    steering_rate_rad_s: float = Field(gt=0, le=10)
    acceleration_mps2: float = Field(gt=0, le=20)
    braking_mps2: float = Field(gt=0, le=20)

    @model_validator(mode="after")
    def _steerable(self) -> Self:
        if self.turning_radius_m < self.wheelbase_m:
            raise ValueError("turning_radius_m must be at least wheelbase_m")
        return self


class ToolConfig(Settings):
    """Offsets count from the middle of the wheelbase."""

    kind: Literal[TOOL_NAMES] = "none"  # type: ignore[valid-type]
    width_m: float = Field(3.0, ge=0.25, le=30)
    length_m: float = Field(0.8, ge=0.1, le=4)
    ahead_m: float = Field(0.0, ge=-10, le=10)
    left_m: float = Field(0.0, ge=-10, le=10)
    depth_m: float = Field(0.0, ge=0, le=0.6)
    pto_kw: float = Field(0.0, ge=0, le=1000)
    draft_kn_per_m: float = Field(0.0, ge=0, le=100)  # At rest and at the shipped depth; per metre of width.
    draft_gain_per_mps: float = Field(0.0, ge=0, le=5)
    bunker_kg: float = Field(0.0, ge=0, le=2000)
    unload_s: float = Field(5.0, gt=0)  # For a full bunker.

    @property
    def row(self) -> Tool:
        """What this kind of tool does."""
        return TOOLS[tool_code(self.kind)]

    @model_validator(mode="after")
    def _harvests(self) -> Self:
        if self.row.harvests and (self.width_m > 12 or self.bunker_kg < 1):
            raise ValueError(f"a {self.kind} has width_m at most 12 and bunker_kg at least 1")
        return self


def vehicle_params(vehicle: VehicleConfig, tool: ToolConfig, mass_variation: float = 0.0) -> Table:
    """One `VehicleParams` row. An episode may make the vehicle heavier by the share `mass_variation`."""
    table = VehicleParams.table(1)
    row: VehicleParams = table[0]

    def axles(front: float, rear: float) -> list[float]:
        return [front, front, rear, rear]

    row.wheelbase_m, row.track_m, row.overhang_m = (
        vehicle.wheelbase_m,
        vehicle.track_m,
        vehicle.front_overhang_m,
    )
    row.body_width_m = vehicle.track_m + max(vehicle.front_tyre_width_m, vehicle.rear_tyre_width_m)
    row.fastest_mps = max(vehicle.top_speed_mps, vehicle.reverse_speed_mps)
    travel_m = row.fastest_mps * ACTION_S
    middle_m = travel_m * math.hypot(1, vehicle.wheelbase_m / 2 / vehicle.turning_radius_m)
    row.reach_m = (
        round(middle_m + math.hypot(vehicle.wheelbase_m / 2 + row.overhang_m, row.body_width_m / 2), 2) + 0.01
    )
    row.clearance_m, row.mass_kg = vehicle.clearance_m, vehicle.mass_kg
    row.engine_w = 1000 * vehicle.engine_kw * vehicle.drivetrain_efficiency
    row.steer_rad = round(math.atan(vehicle.wheelbase_m / vehicle.turning_radius_m), 9)
    row.steer_rate_rad_s = vehicle.steering_rate_rad_s
    row.top_speed_mps, row.reverse_speed_mps = vehicle.top_speed_mps, vehicle.reverse_speed_mps
    row.acceleration_mps2, row.braking_mps2 = vehicle.acceleration_mps2, vehicle.braking_mps2
    row.wheel_x_m[:] = axles(vehicle.wheelbase_m / 2, -vehicle.wheelbase_m / 2)
    row.wheel_y_m[:] = [vehicle.track_m / 2, -vehicle.track_m / 2] * 2
    row.tyre_width_m[:] = axles(vehicle.front_tyre_width_m, vehicle.rear_tyre_width_m)
    row.tyre_diameter_m[:] = axles(vehicle.front_tyre_diameter_m, vehicle.rear_tyre_diameter_m)
    row.mass_share[:] = axles(vehicle.front_share / 2, (1 - vehicle.front_share) / 2)
    row.bunker_share[:] = axles(0.0, 0.5)

    row.tool, row.tool_x_m, row.tool_y_m = tool_code(tool.kind), tool.ahead_m, tool.left_m
    row.tool_width_m, row.tool_length_m, row.tool_depth_m = tool.width_m, tool.length_m, tool.depth_m
    tip_m = tool_travel_m(row, row.fastest_mps, 1 / vehicle.turning_radius_m)
    row.tool_stamp_m = max(tool.length_m, tip_m)
    row.pto_w, row.draft_n = 1000 * tool.pto_kw, 1000 * tool.draft_kn_per_m * tool.width_m
    # Draft grows in proportion to depth (ASABE D497), and is given for the depth that the tool ships with.
    if rated_depth_m := configs.read("tools")[tool.kind].get("depth_m"):
        row.draft_n *= tool.depth_m / rated_depth_m
    row.draft_n_per_mps = row.draft_n * tool.draft_gain_per_mps
    row.bunker_kg, row.unload_kg_s = tool.bunker_kg, tool.bunker_kg / tool.unload_s
    row.tool_trails = tool.kind == "none" or _trails(row, vehicle.turning_radius_m, mass_variation)
    return table


def _trails(row: VehicleParams, turning_radius_m: float, mass_variation: float) -> bool:
    """See `VehicleParams.tool_trails`."""
    heaviest_kg = row.mass_kg * (1 + mass_variation) * row.mass_share
    loads_n = (heaviest_kg + (row.bunker_kg + LOAD_STEP_KG) * row.bunker_share) * GRAVITY_MPS2
    contacts_m = longest_contact_m(loads_n, row.tyre_width_m, row.tyre_diameter_m)
    reach_m = (contacts_m + row.fastest_mps * DT_S) / 2
    reach_m[:2] += row.tyre_width_m[:2] / 2  # Steering swings a footprint's corners back.
    # After working in the first physics step, it can stop in the second and reverse in the other three.
    reversed_m = 6 * row.acceleration_mps2 * DT_S**2
    rearmost_m = (row.wheel_x_m - reach_m).min() - reversed_m
    return bool(row.tool_x_m + row.tool_length_m / 2 < rearmost_m and turning_radius_m > row.body_width_m / 2)
