"""`acres world setup`, `export-acre` and `import-acre`: a world from another, or from ACRES files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acres_env.io.atomic import require_unused

if TYPE_CHECKING:
    from acres_env.world.world import World

app = typer.Typer()

WorldName = Annotated[
    str, typer.Argument(metavar="WORLD", help="tile, county, hedgerow or a world's folder.")
]
Enclose = Annotated[bool, typer.Option("--enclose", help="Put a hedge with a gate round every field.")]
GatesFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="With --enclose: points where gates go.")
]
_Out = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]


@app.command()
def setup(
    world: WorldName,
    out: _Out,
    field_setup: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds field-setup.json, and maybe terrain-edits.f32.")
    ] = None,
    season: Annotated[
        str | None, typer.Option(metavar="NAME", help="The crops of 2026, of legacy or of a season file.")
    ] = None,
    generated_crops: Annotated[bool, typer.Option(help="Keep crops where the survey found none.")] = True,
    farm_json: Annotated[Path | None, typer.Option(metavar="FILE", help="Its crop values are used.")] = None,
    weather: Annotated[Path | None, typer.Option(metavar="FILE", help="Other daily weather.")] = None,
    units: Annotated[str | None, typer.Option(help="Of the weather: metric or us.")] = None,
    year: Annotated[int | None, typer.Option(help="Of the weather; by default its last season.")] = None,
    enclose: Enclose = False,
    gates: GatesFile = None,
) -> None:
    """Make a world like another, with other crops, soils, wetness, terrain or weather.

    \b
    Examples:
      acres world setup tile --field-setup my-setup --out wet-tile
      acres world setup tile --season legacy --no-generated-crops --out surveyed
      acres world setup my-farm --weather noaa.csv --units us --year 2012 --out drought
      acres world setup my-farm --enclose --gates gates.geojson --out hedged
    """
    from acres_env.world.build import build_world
    from acres_env.world.changes import changed
    from acres_env.world.changes.farm_file import read_farm_json
    from acres_env.world.changes.weather_file import with_weather_file
    from acres_env.world.loading import load_world

    require_unused(out)
    if weather is None and (units, year) != (None, None):
        raise ValueError("--units and --year describe a weather file; give it with --weather")
    source = load_world(world)
    farm = None if farm_json is None else read_farm_json(farm_json)
    layout, days, crops = changed(
        source.description,
        field_setup,
        season,
        generated_crops,
        None,
        farm.crops if farm else None,
        enclose,
        gates,
    )
    if weather is not None:
        layout, days = with_weather_file(layout, weather, units=units, year=year)
    _save(build_world(replace(layout, name=out.resolve().name), days, crops), out, source.layout.notes)
    if farm is not None and "harvester" in farm.model_fields_set:
        print("Note: the block `harvester` describes a vehicle, so the world does not hold it.")


@app.command()
def export_acre(world: WorldName, out: _Out) -> None:
    """Write a world as the files of the ACRES simulator.

    \b
    Example:
      acres world export-acre tile --out ACRE
    """
    from acres_env.world.acre import folder
    from acres_env.world.loading import load_world

    require_unused(out)
    folder.export_acre(load_world(world), out)
    print(f"Wrote {out}")


@app.command()
def import_acre(
    files: Annotated[Path, typer.Argument(metavar="DIR", help="Holds fields.json, and any of the others.")],
    out: _Out,
) -> None:
    """Build a world from the files of the ACRES simulator.

    \b
    Example:
      acres world import-acre ACRE --out my-tile
    """
    from acres_env.world.acre import folder

    require_unused(out)
    _save(folder.import_acre(files), out)


def _save(world: "World", out: Path, known_notes: tuple[str, ...] = ()) -> None:
    world.save(out)
    crops = world.arrays.fields["crop"][1:]
    print(f"Wrote {out}: {(crops >= 0).sum():,} of {len(crops):,} fields planted.")
    for note in world.layout.notes:
        if note not in known_notes:
            print(f"Note: {note}")
