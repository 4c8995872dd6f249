"""Evaluating a policy by following it."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.random import Generator

from rlbook_lib.core.action_spaces import BoxActionSpace
from rlbook_lib.core.finite_horizon_policy import FiniteHorizonPolicy
from rlbook_lib.core.policy import PolicyLike
from rlbook_lib.core.protocols import ActionSampler
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.tables import TableDisplayMixin, TextTable
from rlbook_lib.core.types import FloatArray, IntArray
from rlbook_lib.environments.adapters import EnvironmentLike, build_any_task
from rlbook_lib.jit import compilable
from rlbook_lib.policies.builder import build_sampler, validate_policy
from rlbook_lib.policies.callable import CallablePolicy
from rlbook_lib.policies.continuous_callable import ContinuousCallablePolicy
from rlbook_lib.policies.learned import GaussianPolicy
from rlbook_lib.training.config import build_config
from rlbook_lib.training.episode_monitor import EpisodeMonitor, build_monitor
from rlbook_lib.training.runner import run_loop


@compilable
def run_policy(env: EpisodeMonitor, policy: ActionSampler, rng: Generator) -> None:
    while env.has_budget():
        state, done = env.reset(rng), False
        while not done:
            state, _, terminated, truncated = env.step(policy.sample_action(state, rng), rng)
            done = terminated or truncated


@dataclass(frozen=True, repr=False, eq=False)
class Rollout(TableDisplayMixin):
    """Each episode's undiscounted total reward and length, and how many were truncated."""

    returns: FloatArray
    lengths: IntArray
    cut_off: int

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    def to_table(self) -> TextTable:
        headings = ["episodes", "truncated", "mean length", "mean total reward", "min", "max"]
        counts = [len(self.returns), self.cut_off, self.lengths.mean()]
        return TextTable(
            "", headings, [[*counts, self.mean, self.returns.min(), self.returns.max()]]
        )


def rollout(
    world: EnvironmentLike,
    policy: PolicyLike,
    *,
    episodes: int = 100,
    time_limit: int | None = None,
    seed: int = 0,
) -> Rollout:
    """Follow `policy` for some episodes, without learning.

    Parameters
    ----------
    world : MDP, simulator or Gymnasium environment
    policy : policy
        A result's policy, a dict or function of the state, an array, or "uniform". A continuous
        action is in the environment's own units, and is clipped to its bounds. A policy from
        `solve(horizon=)` is followed up to its horizon, and its terminal values are not added.
    episodes : int, default 100
    time_limit : int, optional
        Truncate each episode after this many steps.
    seed : int, default 0

    Returns
    -------
    Rollout
        `returns` and `lengths` for each episode, the `mean` of the returns, and `cut_off`, the
        number of truncated episodes.
    """
    config = build_config("rollout", {"episodes": episodes, "seed": seed})
    task = build_any_task(world, time_limit=time_limit)
    if isinstance(policy, FiniteHorizonPolicy):
        task = replace(task, time_limit=min(task.time_limit or policy.horizon, policy.horizon))
    monitor, rng = build_monitor(config, task), np.random.default_rng(config.seed)
    sampler: ActionSampler
    if isinstance(policy, FiniteHorizonPolicy):
        sampler = CallablePolicy(
            cast("EnvironmentSpec", task.spec),
            lambda state: policy(state, time=monitor.get_episode_length()),
            "policy",
        )
    elif isinstance(task.spec.actions, BoxActionSpace) and isinstance(policy, GaussianPolicy):
        sampler = policy.build_sampler_for(EnvironmentSpec(task.spec.states, task.spec.actions))
    elif isinstance(task.spec.actions, BoxActionSpace):
        sampler = ContinuousCallablePolicy(task.spec.states, task.spec.actions, policy)
    else:
        spec = cast("EnvironmentSpec", task.spec)
        sampler = build_sampler(spec, validate_policy(spec, policy))
    log = run_loop(config, task, monitor, run_policy, (sampler,), rng)
    return Rollout(log.returns, log.lengths, log.truncated_count)
