"""`acres record`: write a policy's episodes as a Minari data set."""

from typing import Annotated

import typer

from acres_env.cli.options import Config, Policy, Seed, Task, World
from acres_env.cli.output import episode_bar


def record(
    context: typer.Context,
    task: Task,
    policy: Policy,
    dataset_id: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="Like my-data-v0; by default a fresh acres/TASK/POLICY-vN."),
    ] = None,
    world: World = None,
    split: Annotated[str, typer.Option(metavar="S", help="train, val, test or all.")] = "train",
    episodes: Annotated[int, typer.Option(metavar="N", help="They take the split's fields in turn.")] = 20,
    seed: Seed = 0,
    config: Config = None,
    share_weather: Annotated[
        bool,
        typer.Option("--share-weather", help="Include the world's own weather, which tells where it is."),
    ] = False,
) -> None:
    """Write a policy's episodes as a Minari data set.

    It goes under MINARI_DATASETS_PATH or ~/.minari/datasets.

    \b
    Examples:
      acres record harvest --policy planner
      acres record scout --policy runs/scout-1 --episodes 1000 --id my-scouting-v0
    """
    from acres_env.policies import recording

    with episode_bar(f"Recording {policy}") as progress:
        dataset = recording.record(**context.params, progress=progress)
    storage = dataset.storage
    print(
        f"Episodes: {dataset.total_episodes:,}. Steps: {dataset.total_steps:,}. "
        f"Size: {storage.get_size():,.1f} MB, in {storage.data_path.parent}\n"
        f'Open the data set with minari.load_dataset("{dataset.id}")'
    )
