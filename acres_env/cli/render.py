"""`acres render`: a film or a picture of a policy at work."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from acres_env.checks import integer_within, require_extra
from acres_env.cli.eval import Task
from acres_env.cli.scores import progress_bar
from acres_env.cli.world import Force
from acres_env.io.atomic import new_file, require_new_file

if TYPE_CHECKING:
    from acres_env.envs.config import ConfigLike
    from acres_env.envs.simulation import Simulation
    from acres_env.envs.viewer.viewer import Viewer
    from acres_env.policies.playback import Playback
    from acres_env.typing import Array

World = Annotated[str, typer.Option(metavar="W", help="tile, county or a world's folder.")]
Field = Annotated[
    int | None, typer.Option(metavar="ID", help="A field's id; by default the seed draws a val field.")
]
Seed = Annotated[int, typer.Option(metavar="S", help="Decides the start, and the field if none is given.")]
Config = Annotated[str | None, typer.Option(metavar="C", help="default, hard or a TOML file.")]
Size = Annotated[int, typer.Option(metavar="PIXELS", help="The side of the picture.")]

_FRAMES = {".gif": 200, ".mp4": 1200, ".png": 1}
_MAX_FRAMES = 1_000_000


def render(
    task: Task,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .gif, .mp4 or .png file to write.")],
    policy: Annotated[
        str,
        typer.Option(
            metavar="P",
            help="Any policy that `acres eval` takes.",
        ),
    ] = "pretrained",
    world: World = "county",
    field: Field = None,
    seed: Seed = 0,
    config: Config = None,
    vehicles: Annotated[int, typer.Option(metavar="N", help="How many share the field.")] = 1,
    view: Annotated[
        str | None,
        typer.Option(
            metavar="V",
            help="field fits the whole episode into the film; follow keeps close to the vehicle, "
            "with a frame for each step. By default field, or follow with --sensors.",
        ),
    ] = None,
    sensors: Annotated[bool, typer.Option("--sensors", help="Show what the agent senses.")] = False,
    damage: Annotated[
        bool, typer.Option("--damage", help="Paint crushed crop red, and draw the track.")
    ] = False,
    size: Size = 512,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Stop after this many steps.")] = None,
    frames: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most frames; by default 200 in a GIF and 1200 in an MP4."),
    ] = None,
    force: Force = False,
) -> None:
    """Film a policy on one field, or draw how it left the field.

    \b
    Examples:
      acres render harvest --out harvest.gif
      acres render scout --policy runs/scout-1 --sensors --out scout.mp4
      acres render till --policy planner --world my-farm --field 3 --out tilled.png
    """
    from acres_env.envs.viewer.viewer import Viewer
    from acres_env.policies.actors import load_policy
    from acres_env.policies.playback import Playback

    kind = out.suffix.lower()
    most_frames = _checked_frames(out, frames, size, force)
    max_steps: float = math.inf if steps is None else integer_within("steps", steps, 0, 2**62)
    loaded = load_policy(policy, task)
    simulation = open_simulation(task, world, loaded.config_for(task, config), vehicles)
    viewer = Viewer(simulation)
    viewer.view, viewer.size = view or ("follow" if sensors else "field"), size
    viewer.sensors, viewer.damage = sensors, damage
    playback = Playback(simulation, loaded, [seed], [field])
    viewer.frame()  # Refuses a wrong view or size before the long work.
    stride = 1
    if kind == ".png" or viewer.view == "field":
        for _ in _counted(playback, max_steps, "Running the episode"):
            pass
        stride = max(math.ceil(playback.steps / max(most_frames - 1, 1)), 1)
    with new_file(out, force, "--force") as draft:
        if kind == ".png":
            _write_png(draft, _frame(viewer, playback))
        else:
            from acres_env.render.video import write_gif, write_mp4

            expected = playback.steps
            if expected:
                playback = Playback(simulation, loaded, [seed], [field])
            last = min(max_steps, stride * (most_frames - 1))
            (write_gif if kind == ".gif" else write_mp4)(
                draft, _film(viewer, playback, stride, last, expected)
            )
    episode = simulation.episodes[0]
    ending = "the whole episode" if episode.over else "not yet the episode's end"
    print(f"Wrote {out}: field {episode.field}, {playback.steps:,} steps, {ending}.")


def open_simulation(task: str, world: str, config: "ConfigLike", vehicles: int = 1) -> "Simulation":
    """One slot that draws from the `val` fields, or from all where none of those suits the task."""
    from acres_env.envs.jobs import suitable_fields
    from acres_env.envs.simulation import Simulation

    simulation = Simulation(task, world=world, split="all", config=config, vehicles=vehicles)
    held_out = suitable_fields(simulation.world, simulation.config, "val")
    if len(held_out):
        simulation.set_field_pool(held_out)
    return simulation


def _checked_frames(out: Path, frames: int | None, size: int, force: bool) -> int:
    from acres_env.render.video import MAX_GIF_PIXELS

    kind = out.suffix.lower()
    if kind not in _FRAMES:
        raise ValueError(f"{out}: the name must end in .gif, .mp4 or .png")
    require_new_file(out, force, "--force")
    if kind == ".mp4":
        require_extra("video", "imageio", "imageio_ffmpeg")
    count = _FRAMES[kind] if frames is None else integer_within("frames", frames, 2, _MAX_FRAMES)
    if kind == ".gif" and count * size**2 > MAX_GIF_PIXELS:
        raise ValueError(
            f"{count:,} frames of {size} pixels overfill a GIF; lower --frames or --size, or write an MP4"
        )
    return count


def _counted(playback: "Playback", max_steps: float, title: str, expected: int = 0) -> Iterator[int]:
    with progress_bar() as bar:
        job = bar.add_task(title, total=expected or min(max_steps, playback.simulation.episodes[0].max_steps))
        for step in playback.run(max_steps):
            if step % 16 == 0:
                bar.update(job, completed=step)
            yield step


def _frame(viewer: "Viewer", playback: "Playback") -> "Array":
    return viewer.frame(tracks=playback.tracks() if viewer.damage else ())


def _film(
    viewer: "Viewer", playback: "Playback", stride: int, last: float, expected: int
) -> Iterator["Array"]:
    """The first frame, one for every `stride` steps, and the last."""
    yield _frame(viewer, playback)
    for step in _counted(playback, last, "Drawing", expected):
        if step % stride == 0:
            yield _frame(viewer, playback)
    if playback.steps % stride:
        yield _frame(viewer, playback)


def _write_png(path: Path, frame: "Array") -> None:
    from PIL import Image

    Image.fromarray(frame).save(path, "PNG")
