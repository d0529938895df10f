"""`acres play`: drive a task by keyboard."""

from contextlib import closing
from typing import Annotated

import typer

from acres_env.checks import number_within, require_extra
from acres_env.cli.options import Config, Field, Seed, Size, Task, World


def play(
    task: Task,
    world: World = None,
    field: Field = None,
    seed: Seed = 0,
    config: Config = None,
    size: Size = 640,
    pace: Annotated[float, typer.Option(metavar="X", help="Times as fast as life, from 0.5 to 15.")] = 2.5,
) -> None:
    """Drive by keyboard. The window lists the keys.

    \b
    Examples:
      acres play harvest
      acres play scout --world my-farm --field Home
    """
    require_extra("video", "pygame")
    from acres_env.envs.viewer.keyboard import FRAMES_PER_S, Game
    from acres_env.policies.task_setup import TaskSetup, open_simulation
    from acres_env.render.display import Display

    setup = TaskSetup(task, world, config)
    simulation = open_simulation(setup.task, setup.world, setup.config())
    game = Game(simulation, seed, field, number_within("pace", pace, 0.5, 15))
    game.viewer.size = size
    frame, window = game.frame(), Display(f"acres play {game.simulation.name}")
    with closing(window):
        if not window.visible:
            raise ValueError("there is no display to open a window on; `acres render` needs none")
        while not (window.closed or game.quit):
            game.tick(window.show(frame, FRAMES_PER_S), window.held)
            frame = game.frame()
    print(game.outcome())
