import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import acres_env
from acres_env.envs.simulation import Simulation
from acres_env.envs.viewer.keyboard import Game
from acres_env.envs.viewer.viewer import Viewer
from acres_env.render.palette import GATE, GOAL, SENSED, VEHICLE_COLOURS

HARVEST, AHEAD = "Acres/Harvest-v0", np.array([0.1, 1, 1], np.float32)


def make(env_id=HARVEST, **settings):
    env = gym.make(env_id, world="county" if "Dig" in env_id else "tile", render_mode="rgb_array", **settings)
    env.reset(seed=3)
    return env


def where(frame, colour):
    return np.argwhere(np.abs(frame.astype(int) - colour).max(axis=2) <= 2)


@pytest.mark.parametrize("env_id", acres_env.TASK_IDS.values())
def test_drawing_changes_no_episode(env_id):
    drawn, plain = make(env_id, config="hard"), make(env_id, config="hard")
    viewer, frames = drawn.unwrapped.viewer, []
    viewer.sensors = True
    for step in range(12):
        action = AHEAD[: drawn.action_space.shape[0]]
        (seen, reward, *_), (expected, same_reward, *_) = drawn.step(action), plain.step(action)
        assert np.array_equal(seen, expected) and reward == same_reward
        viewer.view = ("follow", "field")[step % 2]
        frames.append(drawn.render())
    assert drawn.unwrapped.farm.marks().same_as(plain.unwrapped.farm.marks())
    assert all(frame.shape == (512, 512, 3) and frame.dtype == np.uint8 for frame in frames)
    assert len({frame.tobytes() for frame in frames}) == len(frames)


def test_a_copy_made_after_rendering_goes_on_alike():
    env = make().unwrapped
    env.step(AHEAD)
    env.render()
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert twins[0].world is env.world
    for each in (env, *twins):
        for _ in range(5):
            each.step(AHEAD)
    assert all(np.array_equal(twin.render(), env.render()) for twin in twins)


def test_a_chosen_slot_of_a_batch_looks_like_a_single_environment():
    batch = gym.make_vec(HARVEST, 130, world="tile", render_mode="rgb_array", num_threads=2)
    single = make()
    batch.reset(seed=[3 if slot == 100 else 1000 + slot for slot in range(130)])
    for _ in range(8):
        batch.step(np.tile(AHEAD, (130, 1)))
        single.step(AHEAD)
        other, chosen = batch.render([7, 100])
        assert np.array_equal(chosen, single.render()) and not np.array_equal(other, chosen)


def test_a_fleet_is_drawn_whole_and_each_agent_can_be_followed():
    simulation = Simulation("harvest", 2, world="tile", vehicles=3)
    simulation.begin(0)
    viewer = Viewer(simulation)
    for agent in range(3):
        assert np.median(where(viewer.frame(1, agent), VEHICLE_COLOURS[agent]), axis=0) == pytest.approx(
            (276, 256), abs=20
        )
    viewer.view, viewer.size = "field", (1000, 900)
    frame = viewer.frame(1)
    assert frame.shape == (900, 1000, 3) and all(len(where(frame, colour)) for colour in VEHICLE_COLOURS[:3])


def test_goals_the_gate_and_readings_show_where_they_exist():
    scout, harvest, gated = make("Acres/Scout-v0"), make(), make(config="hard")
    for _ in range(4):
        gated.step(AHEAD)
    assert len(where(scout.render(), GOAL)) and len(where(gated.render(), GATE))
    assert not any(len(where(harvest.render(), colour)) for colour in (GOAL, GATE, SENSED))
    harvest.unwrapped.viewer.sensors = True
    harvest.unwrapped.viewer.span_m = 40
    assert len(where(harvest.render(), SENSED))


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("view", "side", "unknown view"), ("size", 8, "size"), ("span_m", 0, "span_m")],
)
def test_a_wrong_setting_is_named(name, value, words):
    env = make()
    setattr(env.unwrapped.viewer, name, value)
    with pytest.raises(ValueError, match=words):
        env.render()


@pytest.mark.parametrize("batched", [False, True])
def test_the_standard_wrappers_record_frames_that_change(tmp_path, batched):
    pytest.importorskip("moviepy")
    imageio = pytest.importorskip("imageio.v2")
    if batched:
        env = gym.wrappers.vector.RecordVideo(
            gym.make_vec(HARVEST, 2, world="tile", render_mode="rgb_array"), str(tmp_path / "v")
        )
    else:
        env = gym.wrappers.RecordVideo(make(), str(tmp_path / "v"))
    env.unwrapped.viewer.size = 128
    env.reset(seed=0)
    for _ in range(10):
        env.step(np.tile(AHEAD, (2, 1)) if batched else AHEAD)
    env.close()
    (video,) = (tmp_path / "v").glob("*.mp4")
    frames = imageio.mimread(video)
    assert len(frames) >= 10 and np.abs(frames[0].astype(int) - frames[-1]).mean() > 2


def test_the_human_mode_shows_the_frame_and_survives_a_closed_window(monkeypatch):
    pygame = pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gym.make(HARVEST, world="tile", render_mode="human")
    env.reset(seed=3)
    assert np.array_equal(
        pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), make().render()
    )
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(AHEAD)
    env.step(AHEAD)
    assert not pygame.display.get_init()
    env.close()
    env.close()


def test_the_keys_drive_cut_unload_and_replant(drawn):
    simulation = Simulation("harvest", world=drawn, split="all")
    game = Game(simulation, 0, 1, pace=15)
    vehicle = simulation.vehicles[0]

    def press(*keys, held=(), frames=1):
        for frame in range(frames):
            game.tick([] if frame else list(keys), set(held))

    simulation.begin(0, {"field": 1, "pose": (10, 25, 0)})
    press("v", frames=5)
    assert simulation.episodes[0].steps == 0 and game.viewer.view == "field"
    press("h", "up", "w", frames=16)
    press("u")
    assert vehicle.x_m > 20 and vehicle.y_m == pytest.approx(25) and vehicle.bunker_kg > 30
    press(held=["left"], frames=2)
    assert vehicle.along_y > 0
    press("space", frames=2)
    assert vehicle.bunker_kg > 0
    press("p", "u")
    assert vehicle.bunker_kg == 0 and simulation.farm().crushed_m2 > 0
    press("n")
    assert simulation.farm().field_states(np.array([1]))["gdd_c"][0] == 0
    assert game.frame().shape == (512, 512, 3)
    press("r", "escape")
    assert simulation.episodes[0].steps == 0 and game.quit
