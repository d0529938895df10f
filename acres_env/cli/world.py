"""`acres world`: import, describe and draw worlds."""

import itertools
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from acres_env.cli import world_setup
from acres_env.cli.options import AsJson, Force
from acres_env.cli.world_setup import Enclose, GatesFile, WorldName
from acres_env.io.atomic import new_file, require_unused
from acres_env.world.lattice import CROPS, SPLITS

if TYPE_CHECKING:
    from acres_env.world.world import World

app = typer.Typer(help="Import, describe and draw worlds.", no_args_is_help=True)
app.add_typer(world_setup.app)

_SKIPPED_SHOWN = 10  # After an import; `info` lists them all.


def _option(text: str, panel: str, metavar: str = "NAME") -> Any:
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar)


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Boundary files or folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the world.")],
    crop: Annotated[
        str, _option("For fields whose crop is not given: corn, soybean, potato or empty.", "Fields", "CROP")
    ] = "corn",
    crs: Annotated[
        str | None, _option("For files that state none, such as EPSG:32616.", "Fields", "CODE")
    ] = None,
    layer: Annotated[str | None, _option("Read only this layer.", "Fields")] = None,
    name_column: Annotated[str | None, _option("The column of field names.", "Fields")] = None,
    crop_column: Annotated[str | None, _option("The column of crops.", "Fields")] = None,
    roads: Annotated[Path | None, _option("Asphalt; lines are 6 m wide.", "Surroundings", "FILE")] = None,
    lanes: Annotated[Path | None, _option("Grass lanes; lines are 4 m wide.", "Surroundings", "FILE")] = None,
    obstacles: Annotated[
        Path | None,
        _option("What blocks a vehicle; by default lines and points are 1 m wide.", "Surroundings", "FILE"),
    ] = None,
    elevation: Annotated[Path | None, _option("A GeoTIFF of heights, in any CRS.", "Ground", "TIF")] = None,
    elevation_units: Annotated[
        str | None, _option("m, ft or cm, if the GeoTIFF does not say.", "Ground", "UNITS")
    ] = None,
    soils: Annotated[
        Path | None, _option("Polygons with a texture, or with sand and clay shares.", "Ground", "FILE")
    ] = None,
    enclose: Enclose = False,
    gates: GatesFile = None,
    weather: Annotated[
        Path | None, _option("Daily temperatures and rain, in place of generated ones.", "Weather", "FILE")
    ] = None,
    units: Annotated[
        str | None, _option("metric or us, if the file does not say.", "Weather", "UNITS")
    ] = None,
    year: Annotated[int | None, _option("By default the last whole season.", "Weather", "YEAR")] = None,
    first_day: Annotated[
        str | None, _option("By default 04-01, or 10-01 south of the equator.", "Weather", "MM-DD")
    ] = None,
    date_column: Annotated[str | None, _option("The column of dates.", "Weather")] = None,
    tmin_column: Annotated[str | None, _option("The column of daily lows.", "Weather")] = None,
    tmax_column: Annotated[str | None, _option("The column of daily highs.", "Weather")] = None,
    rain_column: Annotated[str | None, _option("The column of daily rain.", "Weather")] = None,
    date_format: Annotated[str | None, _option("Such as %d/%m/%Y.", "Weather", "FORMAT")] = None,
    as_json: AsJson = False,
) -> None:
    """Build a world from field boundaries.

    Reads GeoJSON, Shapefile, GeoPackage, KML, GML, geodatabases, GeoParquet, WKT, ISOXML task data and
    AgOpenGPS fields, zipped or not, and CSV lists of corners.

    \b
    Examples:
      acres world import fields.geojson --out my-farm
      acres world import wkt-folder --crop potato --out potatoes
      acres world import farm.zip --crop-column CROP24 --lanes lanes.kml --out w
      acres world import farm.gpkg --weather noaa.csv --units us --out w
      acres world import farm.gpkg --elevation dem.tif --soils soils.shp --out w
      acres world import farm.gpkg --enclose --gates gates.geojson --out w
    """
    from acres_env.world.importing.importer import import_world

    require_unused(out)
    options = {key: value for key, value in context.params.items() if key not in ("files", "out", "as_json")}
    world = import_world(files, progress=_progress, **options)
    _progress(f"Saving it to {out}")
    world.save(out)
    if as_json:
        print(json.dumps(_info(world)))
    else:
        _print_summary(_info(world), _SKIPPED_SHOWN)
        print("Next: `acres world map DIR` draws it, and `acres train TASK --world DIR` trains on it.")


@app.command()
def info(world: WorldName, as_json: AsJson = False) -> None:
    """List a world's fields and splits, and what its import skipped or assumed.

    \b
    Examples:
      acres world info county
      acres world info my-farm --json
    """
    from acres_env.world.loading import load_world

    details = _info(load_world(world))
    if as_json:
        print(json.dumps(details))
        return
    rows = [(f["id"], f["name"], f["crop"], f"{f['area_ha']:.2f}", f["split"]) for f in details["fields"]]
    _print_table(("id", "name", "crop", "ha", "split"), rows, right=("id", "ha"))
    print()
    _print_summary(details, len(details["skipped"]))


@app.command("map")
def map_(
    world: WorldName,
    out: Annotated[
        Path | None, typer.Option(metavar="PNG", help="The picture to write.", show_default="WORLD.png")
    ] = None,
    size: Annotated[int, typer.Option(metavar="PIXELS", help="The longer side of the land.")] = 1400,
    ids: Annotated[
        bool, typer.Option(help="Write each field's name on it, or #ID if that does not fit.")
    ] = True,
    field: Annotated[
        str | None, typer.Option(metavar="NAME", help="Point out this field, by name or id.")
    ] = None,
    force: Force = False,
) -> None:
    """Draw a world's fields, crops and splits, and its imported terrain and soils.

    \b
    Examples:
      acres world map tile
      acres world map my-farm --out farm.png --size 3000
    """
    from acres_env.render.world_map import world_map
    from acres_env.world.loading import load_world

    if out is not None and out.suffix.lower() != ".png":
        raise ValueError(f"{out}: the map is a PNG picture, so its name must end in .png")
    loaded = load_world(world)
    out = out or _unused_png(Path(world).resolve().name)
    with new_file(out, force, "--force") as draft:
        world_map(loaded, size, ids, field).save(draft, "PNG")
    print(f"Wrote {out}")


def _unused_png(stem: str) -> Path:
    """A name that we choose must not replace a picture of the user's."""
    names = (Path(f"{stem}-{number}.png" if number > 1 else f"{stem}.png") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _progress(step: str) -> None:
    print(f"{step}...", file=sys.stderr, flush=True)


def _info(world: "World") -> dict[str, Any]:
    rows = world.arrays.fields
    return {
        "name": world.name,
        "fingerprint": world.fingerprint,
        "size_m": world.size_m,
        "patches": int(rows["patches"][rows["crop"] >= 0].sum()),
        "fields": [
            {key: getattr(field, key) for key in ("id", "name", "crop", "area_ha", "split")}
            for field in world.fields
        ],
        "skipped": [{"name": each.name, "reason": each.reason} for each in world.layout.skipped],
        "notes": world.layout.notes,
    }


def _print_summary(details: dict[str, Any], max_skipped: int) -> None:
    fields, skipped = details["fields"], details["skipped"]
    area_ha = sum(field["area_ha"] for field in fields)
    print(
        _printable(f"World {details['name']}: {details['size_m'][0]:,.0f} m x {details['size_m'][1]:,.0f} m")
    )
    print(f"Fields: {len(fields):,} ({area_ha:,.1f} ha, {details['patches']:,} patches)", end="; ")
    print(f"skipped: {len(skipped):,}")
    counts = Counter((field["split"], field["crop"]) for field in fields)
    crops = (*CROPS, "empty")
    _print_table(("split", *crops), [(split, *(counts[split, c] for c in crops)) for split in SPLITS], crops)
    for each in skipped[:max_skipped]:
        print(_printable(f"Skipped {each['name']!r}: {each['reason']}."))
    if len(skipped) > max_skipped:
        print(f"`acres world info` lists the other {len(skipped) - max_skipped:,} that were skipped.")
    for note in details["notes"]:
        print(_printable(f"Note: {note}"))


def _print_table(header: tuple[str, ...], rows: list[Any], right: tuple[str, ...]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(title, justify="right" if title in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)
