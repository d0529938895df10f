"""One episode after another, driven by keys. It needs no window: keys come in by name, and frames go out."""

import numpy as np

from acres_env.envs.kernel.actions import speed_action
from acres_env.envs.records import STEP
from acres_env.envs.simulation import Simulation
from acres_env.envs.viewer.viewer import Viewer
from acres_env.render.overlays import draw_caption
from acres_env.typing import Array
from acres_env.vehicle.records import ACTION_S

FRAMES_PER_S = 30
_GEAR_NAMES = {-1: "reverse", 0: "standing", 1: "slow", 2: "medium", 3: "full speed"}
_SAME_KEYS = {"w": "up", "s": "down", "a": "left", "d": "right", "q": "escape"}
_NOTICE_FRAMES = 3 * FRAMES_PER_S


class Game:
    """Time stands still until the first driving key. Frames glide between the simulation's steps."""

    def __init__(self, simulation: Simulation, seed: int, field: int | str | None, pace: float) -> None:
        self.simulation, self.viewer, self.quit = simulation, Viewer(simulation), False
        self._field, self._tool = field, simulation.config.tool.kind
        self._frames_per_step = max(round(FRAMES_PER_S * ACTION_S / pace), 1)
        self._begin(seed)

    def _begin(self, seed: int | None) -> None:
        self._report = self.simulation.begin(seed, {"field": self._field}).reports[0]
        self._before = self.simulation.vehicles.copy()
        self._gear, self._tool_on, self._running = 0, bool(self._before[0].tool_on), False
        self._steering: list[int] = []  # In each frame since the last step.
        self._notice, self._notice_frames = "", 0

    def tick(self, pressed: list[str], held: set[str]) -> None:
        """One frame's time passes."""
        keys = [_SAME_KEYS.get(key, key) for key in pressed]
        for key in keys:
            self._press(key)
        self._notice_frames -= 1
        if not self._running or self.simulation.episodes[0].over:
            self._before = self.simulation.vehicles.copy()
            return
        down = {_SAME_KEYS.get(key, key) for key in held}.union(keys)
        self._steering.append(("left" in down) - ("right" in down))
        if len(self._steering) == self._frames_per_step:
            machine = self.simulation.machine[0]
            speed_mps = (
                machine.top_speed_mps * self._gear / 3 if self._gear >= 0 else -machine.reverse_speed_mps
            )
            action = np.mean(self._steering), speed_action(machine, speed_mps), 1.0 if self._tool_on else -1.0
            self._before, self._steering = self.simulation.vehicles.copy(), []
            actions = np.array([action[: self.simulation.action_space.shape[0]]])
            self._report = self.simulation.run(STEP, actions).reports[0]

    def _press(self, key: str) -> None:
        viewer = self.viewer
        self._running |= key in ("up", "down", "left", "right", "h")
        if key in ("up", "down"):
            self._gear = min(max(self._gear + (1 if key == "up" else -1), -1), 3)
        elif key == "space":
            self._gear = 0
        elif key == "h":
            self._tool_on = not self._tool_on
        elif key in ("u", "n"):
            self._notice, self._notice_frames = self._farm_call(key), _NOTICE_FRAMES
        elif key == "v":
            viewer.view = "field" if viewer.view == "follow" else "follow"
        elif key == "o":
            viewer.sensors = not viewer.sensors
        elif key == "p":
            self._running = not self._running
            self._before = self.simulation.vehicles.copy()
        elif key == "r":
            self._begin(None)
        elif key == "escape":
            self.quit = True

    def _farm_call(self, key: str) -> str:
        try:
            if key == "u":
                return f"Unloaded {self.simulation.unload():,.0f} kg"
            return f"Replanted field {self.simulation.replant()}"
        except ValueError as error:
            return str(error).capitalize()

    def frame(self) -> Array:
        between, share = self.simulation.vehicles.copy(), (len(self._steering) + 1) / self._frames_per_step
        for name in ("x_m", "y_m", "along_x", "along_y", "steer_rad"):
            between[name] += (1 - share) * (self._before[name] - between[name])
        canvas = self.viewer.draw(vehicles=between)
        draw_caption(canvas, [self._status(), *self._help()])
        return canvas.pixels()

    def _status(self) -> str:
        vehicle, bunker_kg = self.simulation.vehicles[0], self.simulation.machine[0].bunker_kg
        if self._notice_frames > 0:
            return self._notice
        if self.simulation.episodes[0].over:
            return f"{self.outcome()} R starts again."
        if not self._running:
            return "Paused: press Up to drive"
        if vehicle.blocked:
            return "Blocked: press Down to reverse"
        if bunker_kg and vehicle.bunker_kg > bunker_kg - 0.5:
            return "The bunker is full: stop to unload" + " at the gate" * bool(
                self.simulation.config.episode.gate_m
            )
        tool = f", {self._tool} {'on' if self._tool_on else 'off'}" * (self._tool != "none")
        return f"{_GEAR_NAMES[self._gear].capitalize()}{tool}"

    def _help(self) -> list[str]:
        keys = [f"H {self._tool}"] * (self._tool != "none")
        keys += ["U unload"] * bool(self.simulation.machine[0].bunker_kg)
        keys += ["N replant", "V view", "O sensors", "R restart", "Esc quit"]
        return ["Left, Right steer  |  Up, Down speed  |  Space stop  |  P pause", "  |  ".join(keys)]

    def outcome(self) -> str:
        report = self._report
        verdict = "Success" if report["is_success"] else "Out of time" if report["truncated"] else "Ended"
        return (
            f"{verdict}: {report['done_share']:.1%} done, {report['crushed_m2']:,.0f} m2 crushed, "
            f"return {self.simulation.stats[0].total:,.1f}."
        )
