"""A task's settings: what they are, and how the shipped files and a user's changes combine."""

import datetime
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from acres_env import TASK_IDS, configs
from acres_env.checks import Settings, validated
from acres_env.envs.records import MAX_POINTS, TERMS
from acres_env.farm.config import GroundConfig, ground_from_tractor_json
from acres_env.io.json_files import AS_WORD
from acres_env.vehicle.config import ToolConfig, VehicleConfig

ConfigLike: TypeAlias = "Config | Mapping[str, Any] | str | os.PathLike[str] | None"
_LARGEST_FILE_BYTES = 1_000_000
_NAMED_BY = {"vehicle": "name", "tool": "kind"}  # `tool = "disc"` is short for `tool.kind = "disc"`.


def _both_ends(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _date_text(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime.date) else value


def known_terms(weights: dict[str, float]) -> dict[str, float]:
    for name in weights:
        if name not in TERMS:
            raise ValueError(f"unknown key {name!r}; the reward terms are {', '.join(TERMS)}")
    return weights


Share = Annotated[float, Field(ge=0, le=1)]
Date = Annotated[str, BeforeValidator(_date_text)]
Weights = Annotated[dict[str, float], AfterValidator(known_terms)]


class SeasonConfig(Settings):
    """One value, or two to draw between for each episode. Growth and wetness come before the date."""

    date: Annotated[tuple[Date, Date], BeforeValidator(_both_ends)] | None = None
    growth: Share | None = None
    wetness: Annotated[tuple[Share, Share], BeforeValidator(_both_ends)] | None = None


class EpisodeConfig(Settings):
    base_time_s: float = Field(gt=0, le=1e7)
    time_factor: float = Field(default=0.0, ge=0, le=1000)  # Adds this times area / (tool width x top speed).
    longest_s: float | None = Field(default=None, gt=0, le=1e9)  # Cuts episodes shorter, for training.
    end_share: Share = 0.005
    success_share: Share = 0.95
    partly_worked: Share = 0.0  # The chance of starting with only a rectangle of the field left to do.
    gate_m: float = Field(default=0.0, ge=0)  # Above 0, the bunker empties only this near the start.
    sown_crop: Annotated[Literal["corn", "soybean", "potato"], AS_WORD] = "soybean"
    tool_on: bool = False  # Start with the tool on and the engine at working speed.
    leave_marks: bool = True
    keep_marks: bool = False  # Across resets that have no seed.
    load: str | None = None  # A saved farm state to start from; marks are then kept.
    log: bool = False


class PointsConfig(Settings):
    count: int = Field(default=0, ge=0, le=MAX_POINTS)
    inside: int = Field(default=0, ge=0, le=MAX_POINTS)  # How many lie deep in the crop.
    sensed: int = Field(default=5, ge=1, le=MAX_POINTS)
    reach_m: float = Field(default=3.0, gt=0, le=100)
    range_m: float = Field(default=400.0, gt=0)  # From the start, which matters in very large fields.


class SensorGrid(Settings):
    ahead_m: list[float] = Field(min_length=1, max_length=64)
    left_m: list[float] = Field(min_length=1, max_length=64)


class SensorRing(Settings):
    radius_m: float = Field(gt=0, le=1000)
    count: int = Field(ge=1, le=256)


class SensorConfig(Settings):
    near: list[SensorGrid | SensorRing] = Field(max_length=32)
    far: list[SensorGrid | SensorRing] = Field(max_length=32)
    left_value: float = Field(default=1.0, ge=-1, le=1)
    crop_value: float = Field(default=-0.5, ge=-1, le=1)
    noise: Share = 0.0  # Standard deviation, on the ground readings.
    image_pixels: int = Field(default=48, ge=8, le=256, multiple_of=8)
    image_m: float = Field(default=24.0, gt=0, le=25)


class VariationConfig(Settings):
    """Each episode scales these by up to this share, up or down."""

    mass: float = Field(default=0.0, ge=0, le=0.9)
    engine: float = Field(default=0.0, ge=0, le=0.9)
    steering_rate: float = Field(default=0.0, ge=0, le=0.9)


class Config(Settings):
    observation: Annotated[Literal["vector", "image"], AS_WORD] = "vector"
    report_terms: bool = False  # Adds info["reward_terms"].
    farm_json: str | None = None
    vehicle: VehicleConfig
    tool: ToolConfig
    season: SeasonConfig
    ground: GroundConfig = Field(default_factory=GroundConfig)
    episode: EpisodeConfig
    points: PointsConfig = Field(default_factory=PointsConfig)
    sensors: SensorConfig
    variation: VariationConfig = Field(default_factory=VariationConfig)
    reward: Weights

    @model_validator(mode="after")
    def _one_job(self) -> Self:
        if (self.tool.kind == "none") == (self.points.count == 0):
            raise ValueError("a task has either a tool or points to inspect, and not both")
        if self.points.inside > self.points.count:
            raise ValueError("points.inside must be at most points.count")
        return self


def shipped_names(folder: str) -> list[str]:
    return sorted(path.stem for path in (configs.FOLDER / folder).glob("*.toml"))


def task_name(task: str) -> str:
    """ "harvest" for any spelling of it or of its id."""
    for name, task_id in TASK_IDS.items():
        if str(task).lower() in (name, task_id.lower()):
            return name
    raise ValueError(f"unknown task {task!r}; the tasks are {', '.join(TASK_IDS)}")


def load_config(task: str, *changes: ConfigLike) -> Config:
    """A task's settings, after each of `changes`: a preset's name, a TOML file or a dict."""
    task = task_name(task)
    own, data = configs.read(f"tasks/{task}"), dict[str, Any]()
    base = configs.read(f"tasks/{own.pop('extends')}") if "extends" in own else None
    data = _changed(task, _changed(task, data, base), own)
    undated = data.pop("season")  # The task's own growth and wetness, which give way to a date.
    for change in changes:
        data = _changed(task, data, change)
        if isinstance(change, Config) and not change.season.date:
            own_values = validated(SeasonConfig, undated, "config").model_dump().items()
            data["season"] = dict(data["season"].items() - own_values)
    if isinstance(season := data.setdefault("season", {}), dict) and season.get("date") is None:
        data["season"] = undated | season
    return validated(Config, data, "config")


def _changed(task: str, data: dict[str, Any], change: ConfigLike) -> dict[str, Any]:
    if change is None:
        return data
    if isinstance(change, Config):
        return change.model_dump()
    if isinstance(change, str) and change.lower() in shipped_names("presets"):
        preset = configs.read(f"presets/{change.lower()}")
        return _changed(task, _changed(task, data, preset.get("all")), preset.get(task))
    if isinstance(change, str | os.PathLike):
        change = _read_file(Path(change))
    if not isinstance(change, Mapping):
        raise ValueError(f"config must be a preset's name, a TOML path or a dict, got {change!r:.60}")
    change = _nested(change)
    data = _changed(task, data, change.pop("preset", None))
    if "tractor_json" in change:
        data = _with_tractor(task, data, change.pop("tractor_json"))
    data = _with_machine(data, change)
    return _merged(_merged(data, _farm_json(data, change)), change)


def _read_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ValueError(
            f"config {str(path)!r} is no file and no preset ({', '.join(shipped_names('presets'))})"
        )
    if path.stat().st_size > _LARGEST_FILE_BYTES:
        raise ValueError(f"{path}: a config file has at most {_LARGEST_FILE_BYTES:,} bytes")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path}: it is not valid TOML: {error}") from None


def _leaves(table: Mapping[Any, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in table.items():
        path = *above, *str(key).strip().lower().split(".")
        if isinstance(value, Mapping):
            yield path, {}
            yield from _leaves(value, path)
        elif isinstance(value, str) and len(path) == 1 and path[0] in _NAMED_BY:
            yield (*path, _NAMED_BY[path[0]]), value
        else:
            yield path, value


def _nested(flat: Mapping[Any, Any]) -> dict[str, Any]:
    """Keys in lower case, with "a.b" spelt out as a table. The order of the keys does not matter."""
    data: dict[str, Any] = {}
    for path, value in _leaves(flat):
        table: Any = data
        for key in path[:-1]:
            table = table.setdefault(key, {}) if isinstance(table, dict) else table
        found = table.setdefault(path[-1], value) if isinstance(table, dict) else table
        tables = isinstance(found, dict) and isinstance(value, dict)
        if not isinstance(table, dict) or not (found is value or tables or found == value):
            raise ValueError(f"config: {'.'.join(path)} is given twice, as {found!r:.40} and {value!r:.40}")
    return data


def _merged(data: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    merged = dict(data)
    for key, value in change.items():
        both = isinstance(value, dict) and isinstance(data.get(key), dict)
        merged[key] = _merged(data[key], value) if both else value
    return merged


def _with_machine(data: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    """Naming a vehicle or a kind of tool brings in its shipped values, for the change to build on."""
    vehicles = {
        name: configs.read(f"vehicles/{name}") for name in shipped_names("vehicles") if "vehicle" in change
    }
    tools = configs.read("tools") if "tool" in change else {}
    for (section, key), known in zip(_NAMED_BY.items(), (vehicles, tools), strict=True):
        if isinstance(change.get(section), dict) and key in change[section]:
            name = change[section][key] = str(change[section][key]).strip().lower()
            if name not in known:
                raise ValueError(f"config: {section}.{key} must be one of {', '.join(known)}, got {name!r}")
            data = {**data, section: known[name]}
    return data


def _farm_json(data: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    """The harvester of a farm.json; `Simulation` applies its crops to the world."""
    tool = _merged(data, change).get("tool")
    if not isinstance(change.get("farm_json"), str | os.PathLike) or not isinstance(tool, dict):
        return {}
    from acres_env.world.acre.parameters import read_farm_json

    change["farm_json"] = os.fspath(change["farm_json"])
    harvester = read_farm_json(change["farm_json"]).harvester
    part = {"cutter": harvester, "digger": harvester.potato_digger}.get(tool.get("kind", ""))
    if part is None:
        return {}
    values = {"ahead_m": part.offset_x_m, "left_m": part.left_m, "pto_kw": part.pto_kw}
    return {"tool": {**values, "width_m": harvester.width_m, "bunker_kg": part.bunker_capacity_kg}}


def _with_tractor(task: str, data: dict[str, Any], path: Any) -> dict[str, Any]:
    """The ground of a tractor.json, and the digger in place of the cutter if that is its implement."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"config: tractor_json must be a path, got {path!r:.60}")
    from acres_env.world.tractor_file import read_implement_type

    digs = read_implement_type(path) == "potato_digger" and data["tool"].get("kind") == "cutter"
    return _changed(
        task, data, {"ground": ground_from_tractor_json(Path(path))} | ({"tool": "digger"} if digs else {})
    )
