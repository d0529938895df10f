"""`acres replay`: rebuild a farm state from its log."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from acres_env.cli.options import AsJson, Force
from acres_env.io.atomic import new_file, new_folder, require_new_file, require_unused


def replay(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="The folder of a saved log.")],
    world: Annotated[
        str | None, typer.Option(metavar="W", help="The world's name or folder, if it has moved.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the farm state and farm-events.csv.")
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Leave out the marks that the log started with.")
    ] = False,
    geojson: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file for tracks and damage; imported worlds only."),
    ] = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Rebuild a farm state from its log.

    The exit status is 1 if it is not the recorded state, unless --fresh is given.

    \b
    Examples:
      acres replay drive
      acres replay drive --out rebuilt --geojson tracks.geojson
    """
    from acres_env.farm.log import FarmLog, events

    if out:
        require_unused(out)
    if geojson:
        require_new_file(geojson, force, "--force")
    loaded = FarmLog.load(log, world)
    farm, found = loaded.replay_with_events(fresh)
    # The folder appears last, so a GeoJSON file that is refused leaves nothing behind.
    with new_folder(out) if out else nullcontext() as state:
        if state:
            farm.save(state)
            events.write_csv(state / events.CSV_FILE, found)
        if geojson:
            with new_file(geojson, force, "--force") as draft:
                loaded.write_geojson(draft, farm)
    summary = {
        "world": loaded.world.name,
        "stamps": len(loaded.stamps),
        "operations": len(loaded.operations),
        "events": {name: int((found["kind"] == kind).sum()) for kind, name in events.KINDS.items()},
        "time_s": round(farm.time_s - loaded.start.header["clock_s"], 3),
        "crushed_m2": round(farm.crushed_m2, 6),
        "harvested_kg": round(float(found["quantity"][found["kind"] == events.HARVESTED].sum()), 6),
        "fresh": fresh,
        "digest": farm.digest(),
        "matches": loaded.matches(farm),
    }
    print(json.dumps(summary) if as_json else _text(summary))
    if not (summary["matches"] or fresh):
        raise typer.Exit(1)


def _text(summary: dict[str, Any]) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in summary["events"].items() if count)
    verdict = "is identical to" if summary["matches"] else "DIFFERS from"
    return (
        f"Replayed {summary['stamps']:,} stamps and {summary['operations']:,} other operations "
        f"over {summary['time_s']:,.1f} s{' from fresh fields' * summary['fresh']}.\n"
        f"Events: {counts or 'none'}.\n"
        f"Crushed {summary['crushed_m2']:,.1f} m2, harvested {summary['harvested_kg']:,.1f} kg.\n"
        f"The farm state {verdict} the recorded one."
    )
