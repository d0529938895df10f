"""The soil library, the hydraulic presets and the surface templates."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Self

from pydantic import Field, model_validator

from acres_env import configs
from acres_env.checks import Settings, validated
from acres_env.compiled.jit import inline
from acres_env.compiled.records import F64, Flag, Record
from acres_env.typing import Table

SOIL_CLASSES = ("sand", "loamy_sand", "sandy_loam", "loam", "silt_loam", "silty_clay_loam", "clay")
CONSTANT_SOIL = len(SOIL_CLASSES)  # The row of `soil_table` for ground without a class.
# One for each of lattice.SURFACES, then two that no map holds.
TEMPLATES = ("dry_soil", "asphalt", "concrete", "gravel", "sod_lane", "sod", "dirt_track", "wet_soil", "mud")


class Soil(Record):
    """One class of the soil library."""

    theta_r: F64  # Van Genuchten's residual and saturated water contents, m3/m3, and n.
    theta_s: F64
    n: F64
    clay: F64  # Share of the dry mass.
    plastic_limit: F64  # kg of water per kg; both limits are 0 where the soil is not plastic.
    liquid_limit: F64
    loose_mg_m3: F64  # Dry densities.
    firm_mg_m3: F64
    densest_mg_m3: F64
    soft_theta: F64  # The water content at which it bears as its soft terrain does.
    softening: F64  # The span of water content over which it softens.
    firm_n: F64  # Bekker's values of the firm and the soft terrain, in newtons and metres.
    firm_kc: F64
    firm_kphi: F64
    firm_cohesion_pa: F64
    firm_friction: F64  # Tangent of the angle of internal friction.
    soft_n: F64
    soft_kc: F64
    soft_kphi: F64
    soft_cohesion_pa: F64
    soft_friction: F64


class SurfaceTemplate(Record):
    """How one kind of ground meets a tyre."""

    soil: Flag  # False for a hard surface, which has only friction and rolling.
    friction: F64
    rolling: F64
    traffic_compaction: F64  # 0 is the class's firm density and 1 its densest.
    root_cohesion_pa: F64
    least_softness: F64  # Above 0 for ground that is wet whatever the weather.


class Hydraulics(Record):
    """`SoilWater` as a row, one for each field."""

    ks_mm_h: F64
    ks_sealed_mm_h: F64
    suction_m: F64
    saturated: F64
    field_capacity: F64
    wilting: F64


class SoilWater(Settings):
    """How a soil takes and holds water. The defaults and ranges are those of a custom soil."""

    ks_mm_h: float = Field(30.0, ge=0.01)
    ks_sealed_mm_h: float = Field(3.0, ge=0.01)
    suction_m: float = Field(0.17, ge=0.01, le=1)
    saturated: float = Field(0.50, ge=0.25, le=0.6)
    field_capacity: float = Field(0.33, ge=0.05)
    wilting: float = Field(0.13, ge=0.01)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for key, bound, most in (
            ("ks_sealed_mm_h", "ks_mm_h", self.ks_mm_h),
            ("field_capacity", "saturated - 0.02", self.saturated - 0.02),
            ("wilting", "field_capacity - 0.02", self.field_capacity - 0.02),
        ):
            if getattr(self, key) > most + 1e-9:
                raise ValueError(f"{key} must be at most {bound} ({most:g}), got {getattr(self, key):g}")
        return self


class Bekker(Settings):
    """A terrain in Wong's units: kc in kN/m^(n+1) and kphi in kN/m^(n+2)."""

    n: float = Field(ge=0.05, le=2)
    kc: float = Field(ge=0, le=1e4)
    kphi: float = Field(ge=1, le=1e6)
    cohesion_kpa: float = Field(ge=0, le=1000)
    friction_deg: float = Field(ge=0, le=60)


class SurfaceValues(Settings):
    """`SurfaceTemplate` as a user gives it."""

    soil: bool
    friction: float = Field(gt=0, le=2)
    rolling: float = Field(ge=0, le=1)
    traffic_compaction: float = Field(0.0, ge=0, le=1)
    root_cohesion_pa: float = Field(0.0, ge=0, le=1e5)
    least_softness: float = Field(0.0, ge=0, le=2)


@cache
def _shipped() -> dict[str, Any]:
    return configs.read("soils")


def presets() -> dict[str, SoilWater]:
    """The eight hydraulic presets that a field's `soil` can name, by id."""
    return {name: SoilWater(**values) for name, values in _shipped()["presets"].items()}


def preset_class(preset: str) -> int | None:
    """The library class that a preset also sets, if it has one."""
    return SOIL_CLASSES.index(preset) if preset in SOIL_CLASSES else None


def texture_class(wilting: float) -> int:
    """The library class of the texture group (fine, medium or coarse) of a wilting point."""
    name = "silty_clay_loam" if wilting >= 0.19 else "silt_loam" if wilting > 0.10 else "sandy_loam"
    return SOIL_CLASSES.index(name)


@inline
def theta_at_wetness(wetness: Any, wilting: Any, saturated: Any) -> Any:
    """The volumetric water content, in m3/m3, at a wetness. It takes numbers or arrays.

    Args:
        wetness: 0 is the wilting point and 1 is saturation.
        wilting: The soil's water content at the wilting point.
        saturated: Its water content at saturation.
    """
    return wilting + wetness * (saturated - wilting)


def constant_soil(overrides: Mapping[str, Any] | None = None) -> Bekker:
    """The values of ground without a class, which are those of the `soil` block of tractor.json."""
    return validated(Bekker, {**_shipped()["terrains"]["north_gower"], **(overrides or {})}, "soil")


def surface_values(overrides: Mapping[str, Mapping[str, Any]] | None = None) -> dict[str, SurfaceValues]:
    """Each of TEMPLATES. `overrides` is like {"gravel": {"friction": 0.5}}."""
    overrides = overrides or {}
    for name in overrides:
        if name not in TEMPLATES:
            raise ValueError(f"unknown surface template {name!r}; the templates are {', '.join(TEMPLATES)}")
    shipped = _shipped()["surfaces"]
    return {
        name: validated(SurfaceValues, {**shipped[name], **overrides.get(name, {})}, f"surfaces.{name}")
        for name in TEMPLATES
    }


def soil_table(constants: Mapping[str, Any] | None = None) -> Table:
    """The mechanical properties of the soil classes.

    Args:
        constants: `Bekker` values to change for ground without a class.

    Returns:
        A structured array with a `Soil` row for each of `SOIL_CLASSES`, and then row `CONSTANT_SOIL`.
    """
    terrains = {name: Bekker(**values) for name, values in _shipped()["terrains"].items()}
    terrains["constant"] = constant_soil(constants)
    classes = [_shipped()["classes"][name] for name in SOIL_CLASSES]
    # The constant soil bears the same at any wetness, and tills as a silt loam.
    classes.append({**_shipped()["classes"]["silt_loam"], "firm": "constant", "soft": "constant"})
    rows = [
        {**row, **_in_si("firm", terrains[row["firm"]]), **_in_si("soft", terrains[row["soft"]])}
        for row in classes
    ]
    return Soil.from_rows(rows)


def surface_table(overrides: Mapping[str, Mapping[str, Any]] | None = None) -> Table:
    """How each kind of ground meets a tyre.

    Args:
        overrides: Values to change, like {"gravel": {"friction": 0.5}}.

    Returns:
        A structured array with a `SurfaceTemplate` row for each of `TEMPLATES`.
    """
    return SurfaceTemplate.from_rows(map(dict, surface_values(overrides).values()))


def hydraulics_table(soils: Iterable[SoilWater]) -> Table:
    """A `Hydraulics` row for each soil."""
    return Hydraulics.from_rows(map(dict, soils))


def _in_si(side: str, terrain: Bekker) -> dict[str, float]:
    return {
        f"{side}_n": terrain.n,
        f"{side}_kc": 1000 * terrain.kc,
        f"{side}_kphi": 1000 * terrain.kphi,
        f"{side}_cohesion_pa": 1000 * terrain.cohesion_kpa,
        f"{side}_friction": round(math.tan(math.radians(terrain.friction_deg)), 9),
    }
