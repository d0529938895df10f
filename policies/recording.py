"""Writing a policy's episodes as a Minari data set, and scoring them again."""

import contextlib
import dataclasses
import errno
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from acres_env import TASK_IDS
from acres_env.checks import integer_within, require_extra
from acres_env.envs.base import INFO_KEYS
from acres_env.envs.config import ConfigLike
from acres_env.envs.log import rescored
from acres_env.envs.records import STEP_UNENDED, TERMS, StepInfo, StepOutput
from acres_env.envs.seeding import checked_seed
from acres_env.envs.simulation import Simulation, WorldLike
from acres_env.io.atomic import new_folder, write_text
from acres_env.policies import dataset_files
from acres_env.policies.actors import NAMES, Policy, PolicyLike, load_policy
from acres_env.policies.dataset_writer import storage_writer
from acres_env.policies.evaluation import EpisodeSpec, Progress
from acres_env.policies.source_version import SOURCE_VERSION
from acres_env.typing import Array

if TYPE_CHECKING:
    from minari import EpisodeData, MinariDataset
    from minari.data_collector import EpisodeBuffer

VERSION = 2  # In 1, the environment's spec had absolute paths, and the world's copy was located.
MAX_EPISODES = 1_000_000
_BLOCK_STEPS = 1024  # Of each running episode, between two writes.
_BLOCK_BYTES = 64 * 2**20


def record(
    task: str,
    policy: PolicyLike,
    dataset_id: str | None = None,
    *,
    world: WorldLike = "county",
    split: str = "train",
    config: ConfigLike = None,
    episodes: int = 20,
    seed: int = 0,
    share_weather: bool = False,
    progress: Progress | None = None,
) -> "MinariDataset":
    """Write a new data set in Minari's folder, which is `MINARI_DATASETS_PATH` or ~/.minari/datasets.

    Args:
        policy: Anything that `evaluate` takes.
        dataset_id: Like "acres/harvest/planner-v0", which is the default with the first free version.
        config: By default a run's own, and for other policies the task's.
        seed: Chooses the order of the fields and each episode's seed.
        share_weather: Put the world's own weather and its latitude in the data set.
    """
    require_extra("minari", "minari", "h5py")
    import minari
    from minari.dataset.minari_storage import MinariStorage

    loaded = load_policy(policy, task)
    config = loaded.config_for(task, config)
    probe = Simulation(task, world=world, split=split, config=config)
    drawn = _draw_episodes(probe.field_pool, integer_within("episodes", episodes, 1, MAX_EPISODES), seed)
    dataset_id = _free_id(probe.name, loaded.name) if dataset_id is None else dataset_id
    folder = _unused_folder(dataset_id)
    shared = dataset_files.shareable_world(probe, share_weather)
    with _dataset_folder(dataset_id, folder) as draft:
        settings = dataset_files.write_copies(probe, shared, draft)
        local = dataset_files.with_paths(settings, draft)
        spec = _env_spec(dataset_id, settings, has_copies=local != settings)
        # The episodes are played on the copies, so that these are sure to repeat them.
        probe = Simulation(task, world=shared, split=split, config=local["config"])
        spaces = probe.observation_space, probe.action_space
        storage = MinariStorage.new(draft / "data", *spaces, spec, jpeg_encoding=False)
        storage.update_metadata(_metadata(dataset_id, probe, loaded))
        lengths = [0] * len(drawn)
        with storage_writer(draft / "data") as call:
            for pieces, finished in _play(probe, loaded, drawn):
                call("update_episodes", list(pieces.values()))
                for number, piece in pieces.items():
                    lengths[number] += len(piece)
                if progress:
                    progress(finished, len(drawn))
            # Minari notes only the length of an episode's last piece.
            call("update_episode_metadata", [{"total_steps": length} for length in lengths])
    return minari.MinariDataset(folder / "data")


def rescore(dataset: "MinariDataset", episode: "EpisodeData", weights: Mapping[str, float]) -> Array:
    """An episode's rewards under other weights for some terms; the rest keep those of the recording."""
    note = dataset.storage.metadata.get("acres_env")
    if not isinstance(note, dict):
        raise ValueError(f"the data set {dataset.id} was not written by `acres record`")
    if note.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"{dataset.id} has format version {note.get('version')}; this acres-env reads 1 to {VERSION}"
        )
    terms = dict(zip(note["weights"], episode.infos["reward_terms"][1:].T, strict=True))
    return rescored(terms, note["weights"], weights)


def _draw_episodes(fields: Sequence[int], count: int, seed: int) -> list[EpisodeSpec]:
    """Every field comes once before any comes again. Asking for more keeps the earlier ones."""
    random = np.random.default_rng(checked_seed(seed))
    order, seeds = random.permutation(fields).tolist(), random.integers(2**63, size=count).tolist()
    return [EpisodeSpec(order[number % len(order)], own) for number, own in enumerate(seeds)]


def _free_id(task: str, policy: str) -> str:
    from minari.storage.datasets_root_dir import get_dataset_path

    name, number = re.sub(r"[^\w-]+", "_", Path(policy).name, flags=re.ASCII) or "policy", 0
    while get_dataset_path(dataset_id := f"acres/{task}/{name}-v{number}").exists():
        number += 1
    return dataset_id


def _unused_folder(dataset_id: str) -> Path:
    from minari.dataset.minari_dataset import DATASET_ID_RE
    from minari.storage.datasets_root_dir import get_dataset_path

    match = DATASET_ID_RE.fullmatch(dataset_id)
    if not (match and match["version"]):
        raise ValueError(f"a data set's id must be like name-v0 or group/name-v0, got {dataset_id!r:.60}")
    folder = get_dataset_path(dataset_id).absolute()
    if folder.exists():
        raise ValueError(f"the data set {dataset_id} already exists, in {folder}; choose another id")
    return folder


@contextlib.contextmanager
def _dataset_folder(dataset_id: str, folder: Path) -> Iterator[Path]:
    """Yield a draft of `folder`. If the block succeeds it appears, with its namespaces; else nothing does."""
    from minari.namespace import NAMESPACE_METADATA_FILENAME

    namespaces = folder.parents[: len(Path(dataset_id).parents) - 1]
    missing = [namespace for namespace in namespaces if not namespace.exists()]
    try:
        with new_folder(folder) as draft:
            yield draft
            # Minari's own `create_namespace` leaves a broken file on a full disk.
            for namespace in namespaces:
                if not (namespace / NAMESPACE_METADATA_FILENAME).exists():
                    write_text(namespace / NAMESPACE_METADATA_FILENAME, "{}")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(
                f"there is no room for the data set in {folder} ({error.strerror}); "
                "free some space, record fewer episodes, or set MINARI_DATASETS_PATH"
            ) from None
        raise
    finally:
        for namespace in missing:
            with contextlib.suppress(OSError):  # Only an empty one goes.
                namespace.rmdir()


def _env_spec(dataset_id: str, settings: dict[str, Any], has_copies: bool) -> EnvSpec:
    """Copies are found by the data set's id, which holds on any machine and names no user's folder."""
    spec = dataclasses.replace(gymnasium.spec(TASK_IDS[settings["task"]]), kwargs=settings)
    if has_copies:
        spec.kwargs = settings | {"dataset_id": dataset_id}
        spec.entry_point = f"{dataset_files.__name__}:make_env"
        spec.vector_entry_point = f"{dataset_files.__name__}:make_vector_env"
    return spec


def _metadata(dataset_id: str, probe: Simulation, policy: Policy) -> dict[str, Any]:
    """It has no `requirements`: Minari would advise installing them from PyPI, where this package is not."""
    name = "a trained policy" if policy.name not in NAMES and Path(policy.name).exists() else policy.name
    return {
        "dataset_id": dataset_id,
        "minari_version": version("minari"),
        "algorithm_name": name,
        "description": f"Episodes of {name} at {probe.name}, on the {probe.split} split of the world "
        f"{probe.world.name}. Recovering the environment needs acres-env, installed from its repository.",
        "acres_env": {
            "version": VERSION,
            "source_version": SOURCE_VERSION,
            "world_fingerprint": probe.base_world.fingerprint,
            "weights": probe.reward_weights,  # In the order of the columns of `reward_terms`.
            "observation_names": probe.observation_names,
        },
    }


def _moment_dtype(simulation: Simulation) -> np.dtype[Any]:
    """An action and all that follows from it."""
    space = simulation.observation_space
    parts: Mapping[str, Any] = space.spaces if isinstance(space, gymnasium.spaces.Dict) else {"vector": space}
    members = [
        (key, part.dtype, part.shape) for key, part in {**parts, "action": simulation.action_space}.items()
    ]
    return np.dtype([*members, ("terms", np.float64, (len(TERMS),)), ("report", StepInfo.dtype)])


def _play(
    probe: Simulation, policy: Policy, episodes: Sequence[EpisodeSpec]
) -> Iterator[tuple[dict[int, "EpisodeBuffer"], int]]:
    """The next piece of each running episode, by its number; and how many episodes have ended."""
    dtype = _moment_dtype(probe)
    slots = min(max(_BLOCK_BYTES // (_BLOCK_STEPS * dtype.itemsize), 1), len(episodes))
    block = np.empty((1 + _BLOCK_STEPS, slots), dtype)  # Row 0 is for the reset.
    for first in range(0, len(episodes), slots):
        batch = episodes[first : first + slots]
        simulation = Simulation(
            probe.name, len(batch), world=probe.base_world, split=probe.split, config=probe.config
        )
        actor, over = policy.actor(simulation), simulation.episodes["over"]
        outputs = simulation.begin([each.seed for each in batch], {"field": [each.field for each in batch]})
        moments, steps = block[:, : len(batch)], simulation.episodes["steps"]
        _note(moments[0], simulation, outputs)
        while not over.all():
            before = steps.copy()
            for moment in moments[1:]:
                # Step with what the action space can hold, so that the stored actions repeat the episode.
                moment["action"] = actor(simulation.observations(outputs), ~over)
                simulation.run(STEP_UNENDED, moment["action"].astype(np.float64), outputs)
                _note(moment, simulation, outputs)
                if over.all():
                    break
            pieces = {
                first + slot: _piece(
                    first + slot, None if before[slot] else batch[slot], moments[: 1 + new, slot]
                )
                for slot, new in enumerate((steps - before).tolist())
                if new
            }
            yield pieces, first + int(over.sum())


def _note(moment: Array, simulation: Simulation, outputs: StepOutput) -> None:
    observations = simulation.observations(outputs)
    for key, values in observations.items() if isinstance(observations, dict) else [("vector", observations)]:
        moment[key] = values
    moment["terms"], moment["report"] = simulation.stats["terms"], outputs.reports


def _piece(number: int, beginning: EpisodeSpec | None, moments: Array) -> "EpisodeBuffer":
    """Only the piece that begins an episode has the reset's observation, info, seed and options."""
    from minari.data_collector import EpisodeBuffer

    steps, seen = moments[1:], moments if beginning else moments[1:]
    has_image = "image" in (moments.dtype.names or ())
    observations: Any = {key: seen[key] for key in ("image", "vector")} if has_image else seen["vector"]
    infos: dict[str, Any] = {key: seen["report"][key] for key in INFO_KEYS}
    actions: Any = steps["action"].clip(-1, 1)
    reports: Any = steps["report"]
    return EpisodeBuffer(
        id=number,
        seed=beginning.seed if beginning else None,
        options={"field": beginning.field} if beginning else None,
        observations=observations,
        actions=actions,
        rewards=reports["reward"],
        terminations=reports["terminated"],
        truncations=reports["truncated"],
        infos=infos | {"reward_terms": seen["terms"]},  # One table: each costs time and space in HDF5.
    )
