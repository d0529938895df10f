"""Vehicles and tools as users describe them."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from acres_env import configs
from acres_env.checks import Settings
from acres_env.io.json_files import AS_WORD
from acres_env.typing import Table
from acres_env.vehicle.bounds import set_bounds
from acres_env.vehicle.records import VehicleParams
from acres_env.vehicle.tools import TOOL_NAMES, TOOLS, Tool, tool_code


class VehicleConfig(Settings):
    name: str = Field(min_length=1, max_length=60)
    steering: Annotated[Literal["front", "rear"], AS_WORD] = "front"
    wheelbase_m: float = Field(ge=1, le=6)
    track_m: float = Field(ge=0.5, le=4)
    front_overhang_m: float = Field(ge=0, le=3)
    rear_overhang_m: float = Field(0.0, ge=0, le=4)
    clearance_m: float = Field(ge=0.01, le=5)
    mass_kg: float = Field(ge=50, le=60_000)
    front_share: float = Field(gt=0, lt=1)
    front_tyre_width_m: float = Field(ge=0.05, le=1.5)
    rear_tyre_width_m: float = Field(ge=0.05, le=1.5)
    front_tyre_diameter_m: float = Field(ge=0.2, le=3)
    rear_tyre_diameter_m: float = Field(ge=0.2, le=3)
    turning_radius_m: float = Field(le=50)  # Of the middle of the axle that does not steer.
    engine_kw: float = Field(gt=0, le=2000)
    drivetrain_efficiency: float = Field(gt=0, le=1)
    top_speed_mps: float = Field(ge=0.1, le=10)
    reverse_speed_mps: float = Field(ge=0, le=10)
    steering_rate_rad_s: float = Field(gt=0, le=10)
    acceleration_mps2: float = Field(gt=0, le=20)
    braking_mps2: float = Field(gt=0, le=20)

    @property
    def body_width_m(self) -> float:
        return self.track_m + max(self.front_tyre_width_m, self.rear_tyre_width_m)

    @model_validator(mode="after")
    def _steerable(self) -> Self:
        if self.turning_radius_m < self.wheelbase_m / 2:  # The series of `cosine_sine` holds that far.
            raise ValueError("turning_radius_m must be at least half of wheelbase_m")
        return self


class ToolConfig(Settings):
    """Offsets count from the middle of the wheelbase."""

    kind: Literal[TOOL_NAMES] = "none"  # type: ignore[valid-type]
    width_m: float = Field(3.0, ge=0.25, le=40)
    length_m: float = Field(0.8, ge=0.1, le=4)
    ahead_m: float = Field(0.0, ge=-10, le=10)
    left_m: float = Field(0.0, ge=-10, le=10)
    solid: bool = False  # Obstacles and other vehicles block it.
    depth_m: float = Field(0.0, ge=0, le=0.6)
    pto_kw: float = Field(0.0, ge=0, le=1000)
    draft_kn_per_m: float = Field(0.0, ge=0, le=100)  # At rest and at the shipped depth; per metre of width.
    draft_gain_per_mps: float = Field(0.0, ge=0, le=5)
    bunker_kg: float = Field(0.0, ge=0, le=20_000)  # It rests on the axle that does not steer.
    unload_s: float = Field(5.0, gt=0)  # For a full bunker.

    @property
    def row(self) -> Tool:
        """What this kind of tool does."""
        return TOOLS[tool_code(self.kind)]

    @property
    def is_solid(self) -> bool:
        return self.solid and self.kind != "none"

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

    half_m, steers_behind = vehicle.wheelbase_m / 2, vehicle.steering == "rear"
    front_m, rear_m = vehicle.front_overhang_m, vehicle.rear_overhang_m
    row.wheelbase_m, row.track_m = vehicle.wheelbase_m, vehicle.track_m
    row.pivot_x_m, row.pivot_wheel = (half_m, 0) if steers_behind else (-half_m, 2)
    row.body_front_m, row.body_rear_m = half_m + front_m, -half_m - rear_m
    row.body_x_m, row.body_length_m = (front_m - rear_m) / 2, vehicle.wheelbase_m + front_m + rear_m
    row.body_width_m = vehicle.body_width_m
    row.fastest_mps = max(vehicle.top_speed_mps, vehicle.reverse_speed_mps)
    row.clearance_m, row.mass_kg = vehicle.clearance_m, vehicle.mass_kg
    row.engine_w = 1000 * vehicle.engine_kw * vehicle.drivetrain_efficiency
    row.steer_rad = round(math.atan(vehicle.wheelbase_m / vehicle.turning_radius_m), 9)
    row.steer_rate_rad_s = vehicle.steering_rate_rad_s
    row.top_speed_mps, row.reverse_speed_mps = vehicle.top_speed_mps, vehicle.reverse_speed_mps
    row.acceleration_mps2, row.braking_mps2 = vehicle.acceleration_mps2, vehicle.braking_mps2
    row.wheel_x_m[:] = axles(half_m, -half_m)
    row.wheel_y_m[:] = [vehicle.track_m / 2, -vehicle.track_m / 2] * 2
    row.wheel_steer[:] = axles(0.0, -1.0) if steers_behind else axles(1.0, 0.0)
    row.tyre_width_m[:] = axles(vehicle.front_tyre_width_m, vehicle.rear_tyre_width_m)
    row.tyre_diameter_m[:] = axles(vehicle.front_tyre_diameter_m, vehicle.rear_tyre_diameter_m)
    row.mass_share[:] = axles(vehicle.front_share / 2, (1 - vehicle.front_share) / 2)
    row.bunker_share[:] = axles(0.5, 0.0) if steers_behind else axles(0.0, 0.5)

    row.tool, row.tool_x_m, row.tool_y_m = tool_code(tool.kind), tool.ahead_m, tool.left_m
    row.tool_width_m, row.tool_length_m, row.tool_depth_m = tool.width_m, tool.length_m, tool.depth_m
    row.tool_solid = tool.is_solid
    row.pto_w, row.draft_n = 1000 * tool.pto_kw, 1000 * tool.draft_kn_per_m * tool.width_m
    # Draft grows in proportion to depth (ASABE D497), and is given for the depth that the tool ships with.
    if rated_depth_m := configs.read("tools")[tool.kind].get("depth_m"):
        row.draft_n *= tool.depth_m / rated_depth_m
    row.draft_n_per_mps = row.draft_n * tool.draft_gain_per_mps
    row.bunker_kg, row.unload_kg_s = tool.bunker_kg, tool.bunker_kg / tool.unload_s
    set_bounds(row, vehicle.turning_radius_m, mass_variation)
    return table
