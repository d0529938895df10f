"""Stable-Baselines3's PPO as a recipe sets it up, and its state as plain arrays."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from acres_env.envs import tasks
from acres_env.envs.sb3 import AcresVecEnv
from acres_env.policies.network import OBSTACLE_BELOW, ground_columns, readings
from acres_env.policies.runs import PPOConfig
from acres_env.policies.training.path_potential import PathPotential
from acres_env.policies.training.perimeter_potential import PerimeterPotential
from acres_env.typing import Array

Tensors: TypeAlias = tuple[torch.Tensor, torch.Tensor, torch.Tensor]

# What reward shaping measures, for each kind of task. A kind that is not listed gets no shaping.
POTENTIALS = {tasks.waypoints: PathPotential, tasks.coverage: PerimeterPotential}
_SB3_KEYS = {"n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range", "vf_coef"}


class DiscretiseAndShape(VecEnvWrapper):
    """The task as PPO meets it: an action picks bins, and potential-based shaping adds to the reward."""

    def __init__(self, venv: AcresVecEnv, recipe: PPOConfig) -> None:
        counts = [len(each) for each in recipe.action_bins]
        super().__init__(venv, action_space=spaces.MultiDiscrete(counts))
        self._bins, self._firsts = np.concatenate(recipe.action_bins), np.cumsum(counts) - counts
        self._weight, potential = recipe.shaping_coef, POTENTIALS.get(venv.simulation.kind)
        self._potential: Any = potential(venv.simulation) if potential and self._weight else None

    def reset(self) -> Any:
        return self.venv.reset()

    def step_async(self, actions: Array) -> None:
        self.venv.step_async(self._bins[actions + self._firsts])

    def step_wait(self) -> VecEnvStepReturn:
        if self._potential is None:
            return self.venv.step_wait()
        self._potential.before()
        observations, rewards, dones, infos = self.venv.step_wait()
        rewards += self._weight * self._potential.shortened_m() * ~dones
        return observations, rewards, dones, infos


class FeatureExtractor(BaseFeaturesExtractor):
    """The hidden layers of a `Network`, with a fixed gain on each input."""

    def __init__(self, space: spaces.Box, hidden: list[int], gains: Array, ground: slice) -> None:
        super().__init__(space, hidden[-1])
        self._gains, self._ground, self._width = torch.tensor(gains), ground, space.shape[0]
        sizes = itertools.pairwise([len(gains), *hidden])
        self.layers: Any = torch.nn.ModuleList(torch.nn.Linear(*size) for size in sizes)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        first, *rest = self.layers
        weight, ground = (first.weight * self._gains).T, observations[:, self._ground]
        values = torch.addmm(first.bias, observations, weight[: self._width])
        rows = (ground.amin(1) < OBSTACLE_BELOW).nonzero()[:, 0]  # Most rows see no obstacle.
        values.index_add_(0, rows, (OBSTACLE_BELOW - ground[rows]).relu_() @ weight[self._width :])
        for layer in rest:
            values = layer(values.relu_())
        return values.relu_()


class MultiCategoricalPolicy(ActorCriticPolicy):
    """SB3's policy for a MultiDiscrete action, whose distribution objects cost as much as the network.

    Here the batch is the last axis, along which torch's softmax is fast.
    """

    def __init__(self, observation_space: spaces.Box, action_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(observation_space, action_space, *args, **kwargs)
        self._counts = action_space.nvec.tolist()
        self._ends = torch.tensor(self._counts).cumsum(0)[:, None]
        self._firsts = self._ends - torch.tensor(self._counts)[:, None]

    def _log_probs(self, observations: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """(bins, batch) log-probabilities, and the values."""
        features, head = self.features_extractor(observations), cast(torch.nn.Linear, self.action_net)
        scores = torch.addmm(head.bias[:, None], head.weight, features.T)
        parts = [part.log_softmax(0) for part in torch.split(scores, self._counts)]
        return torch.cat(parts), self.value_net(features)

    def forward(self, obs: torch.Tensor, deterministic: bool = False) -> Tensors:
        if deterministic:
            return super().forward(obs, deterministic)
        logs, values = self._log_probs(obs)
        # The probabilities of each part add up to one, so a running sum passes part k between k and k + 1.
        draws = torch.rand(len(self._counts), 1, len(obs)) + torch.arange(len(self._counts))[:, None, None]
        chosen = (logs.exp().cumsum(0) < draws).sum(1).clamp(self._firsts, self._ends - 1)
        return (chosen - self._firsts).T, values, logs.gather(0, chosen).sum(0)

    def evaluate_actions(self, obs: Any, actions: torch.Tensor) -> Tensors:
        logs, values = self._log_probs(obs)
        return values, logs.gather(0, actions.long().T + self._firsts).sum(0), -(logs.exp() * logs).sum(0)


class Learner:
    def __init__(self, venv: AcresVecEnv, recipe: PPOConfig, seed: int) -> None:
        torch.set_num_threads(1)  # A network this small loses more to waking threads than it gains.
        self.recipe, self._fraction_left = recipe, 1.0
        self._penalties = {
            term: full for term, full in venv.reward_weights.items() if term.startswith("crushed")
        }
        self.simulation = venv.simulation
        self.readings = meanings = readings(venv.config, venv.observation_names)
        self.env = VecNormalize(DiscretiseAndShape(venv, recipe), norm_obs=False, gamma=recipe.gamma)
        ground = ground_columns(meanings)
        self._gains = np.full(len(meanings) + len(ground), recipe.state_gain, np.float32)
        self._gains[ground], self._gains[len(meanings) :] = 1, recipe.obstacle_gain
        extractor = {
            "hidden": recipe.hidden,
            "gains": self._gains,
            "ground": slice(ground[0], ground[-1] + 1),
        }
        self.model = PPO(
            MultiCategoricalPolicy,
            self.env,
            learning_rate=lambda _: recipe.learning_rate * self._fraction_left,
            **recipe.model_dump(include=_SB3_KEYS),
            policy_kwargs={
                "features_extractor_class": FeatureExtractor,
                "features_extractor_kwargs": extractor,
                "net_arch": [],
                "optimizer_kwargs": {"fused": True, "eps": 1e-5},
            },
            seed=seed,
            device="cpu",
        )
        policy: Any = self.model.policy
        self._linears = [*policy.features_extractor.layers, policy.action_net, policy.value_net]
        policy.action_net.bias.data[:] = torch.tensor(np.log(np.concatenate(recipe.initial_action_weights)))

    def begin(self, seed: int, steps: int, log_folder: Path) -> Logger:
        """Start the episodes, and return the TensorBoard log. A resumed run gets new episodes."""
        rng = np.random.default_rng([seed, steps])
        self.model.set_random_seed(int(rng.integers(2**32)))
        self.model.set_logger(Logger(None, [TensorBoardOutputFormat(str(log_folder))]))
        self.model.learn(0, reset_num_timesteps=False)
        # Episodes that all began together would keep every rollout to one phase of the job.
        limits = self.simulation.episodes["max_steps"]
        limits[:] = rng.integers(1, limits, endpoint=True)
        return self.model.logger

    def mean_reward(self) -> float:
        """For one step of the recent training episodes."""
        recent = self.model.ep_info_buffer or ()
        return float(sum(each["r"] for each in recent) / max(sum(each["l"] for each in recent), 1))

    def update(self, fraction_left: float) -> int:
        """One rollout and its epochs, with this fraction of the budget left. Returns the steps taken."""
        self._fraction_left, self.model.ent_coef = fraction_left, self.recipe.ent_coef * fraction_left
        warmup = self.recipe.penalty_warmup_fraction
        scale = min((1 - fraction_left) / warmup, 1.0) if warmup else 1.0
        self.simulation.set_reward_weights({term: scale * full for term, full in self._penalties.items()})
        steps = self.recipe.num_envs * self.recipe.n_steps
        self.model.learn(steps, reset_num_timesteps=False, log_interval=10**9)
        return steps

    def layers(self) -> list[Array]:
        """The weights as a `Network` holds them."""
        layers = [np.vstack([each.weight.data.numpy().T, each.bias.data.numpy()]) for each in self._linears]
        layers[0][:-1] *= self._gains[:, np.newaxis]
        return [*layers[:-2], np.hstack(layers[-2:])]

    def set_layers(self, layers: list[Array]) -> None:
        """Take a `Network`'s weights."""
        first = layers[0].copy()
        first[:-1] /= self._gains[:, np.newaxis]
        parts = [first, *layers[1:-1], layers[-1][:, :-1], layers[-1][:, -1:]]
        for linear, part in zip(self._linears, parts, strict=True):
            linear.weight.data[:], linear.bias.data[:] = torch.tensor(part[:-1].T), torch.tensor(part[-1])

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser's moments and the scale of the rewards."""
        policy, scale = self.model.policy, self.env.ret_rms
        state = {"reward_scale": np.array([scale.mean, scale.var, scale.count])}
        for name, parameter in policy.named_parameters():
            state[name] = parameter.data.numpy()
            state |= {
                f"{name}:{key}": value.numpy() for key, value in policy.optimizer.state[parameter].items()
            }
        return state

    def set_state(self, state: Mapping[str, Array]) -> None:
        policy, scale = self.model.policy, self.env.ret_rms
        for name, parameter in policy.named_parameters():
            keys = {key: f"{name}:{key}" for key in ("step", "exp_avg", "exp_avg_sq")}
            shapes = {name: parameter.shape, "reward_scale": (3,), keys["step"]: ()}
            for key in (name, "reward_scale", *keys.values()):
                if key not in state or state[key].shape != shapes.get(key, parameter.shape):
                    raise ValueError(f"the checkpoint does not fit the run's network: see {key}")
            parameter.data[:] = torch.tensor(state[name])
            policy.optimizer.state[parameter] = {key: torch.tensor(state[full]) for key, full in keys.items()}
        scale.mean, scale.var, scale.count = state["reward_scale"]
