"""The training loops of REINFORCE and the one-step actor–critic, and their public functions."""

from typing import Any, Unpack

import numpy as np
from numpy.random import Generator

from rlbook_lib.algorithms.policy_gradients.actor import Actor
from rlbook_lib.algorithms.policy_gradients.critic import Baseline, ZeroBaseline
from rlbook_lib.algorithms.policy_gradients.setup import (
    DefaultRates,
    build_critic,
    build_policy_setup,
    train_policy,
)
from rlbook_lib.algorithms.resumable import resumable
from rlbook_lib.core import checks
from rlbook_lib.core.action_spaces import BoxActionSpace
from rlbook_lib.core.external_types import TorchModule
from rlbook_lib.environments.adapters import EnvironmentLike
from rlbook_lib.jit import compilable
from rlbook_lib.training.config import Options
from rlbook_lib.training.episode_buffer import EpisodeBuffer, allocate_episode_buffer
from rlbook_lib.training.episode_monitor import EpisodeMonitor
from rlbook_lib.training.result import Result
from rlbook_lib.training.schedules import ScheduleLike

_REINFORCE_RATES = DefaultRates(linear=0.1, network=5e-3, critic=0.05, shrinks_with_budget=True)
_ACTOR_CRITIC_RATES = DefaultRates(linear=0.05, network=3e-4, critic=0.2)


@compilable
def run_reinforce(
    env: EpisodeMonitor,
    actor: Actor,
    baseline: Baseline,
    episode: EpisodeBuffer,
    gamma: float,
    gradient_gamma: float,
    rng: Generator,
) -> None:
    """After each episode, ascend Σ γᵗ (Gₜ − v̂(Sₜ)) ∇ log π(Aₜ | Sₜ)."""
    S, A, R, G = episode.S, episode.A, episode.R, episode.G
    while env.has_budget():
        T, terminated = episode.generate(env, actor, rng)
        G[T] = 0.0 if terminated else baseline.get_value(S[T])
        for t in range(T - 1, -1, -1):
            G[t] = R[t + 1] + gamma * G[t + 1]
        discount = 1.0
        for t in range(T):
            actor.add_gradient(S[t], A[t], discount, G[t] - baseline.get_value(S[t]))
            discount *= gradient_gamma
        actor.apply_gradient()
        # A baseline that had already seen this episode would depend on its actions.
        for t in range(T):
            baseline.update(S[t], G[t])


@compilable
def run_actor_critic(
    env: EpisodeMonitor,
    actor: Actor,
    critic: Baseline,
    gamma: float,
    gradient_gamma: float,
    rng: Generator,
) -> None:
    """After each step, ascend γᵗ δ ∇ log π(A | S), and move v̂(S) towards R + γ v̂(S′)."""
    while env.has_budget():
        state, discount, done = env.reset(rng), 1.0, False
        while not done:
            action = actor.sample_action(state, rng)
            next_state, reward, terminated, truncated = env.step(action, rng)
            target = reward if terminated else reward + gamma * critic.get_value(next_state)
            actor.add_gradient(state, action, discount, target - critic.get_value(state))
            actor.apply_gradient()
            critic.update(state, target)
            state, discount, done = next_state, gradient_gamma * discount, terminated or truncated


@resumable
def reinforce(
    world: EnvironmentLike,
    *,
    baseline: bool = True,
    alpha: ScheduleLike | None = None,
    critic_alpha: ScheduleLike | None = None,
    entropy_coefficient: float = 0.0,
    discount_gradient: bool = True,
    optimiser: str | None = None,
    network: TorchModule | None = None,
    **options: Unpack[Options],
) -> Result:
    """REINFORCE: ascend a sample of the policy gradient after each episode.

    The policy is a softmax for discrete actions, and a clipped Gaussian for continuous ones. The
    return of a truncated episode is completed by the baseline. Without a baseline it ends at the
    truncation, so the objective is then the return within the time limit.

    Parameters
    ----------
    world : MDP, simulator or Gymnasium environment
        The environment to learn in.
    baseline : bool, default True
        Whether to subtract a learned v̂(S) from each return, which reduces the variance.
    alpha : float or schedule, optional
        The policy's step size. The default falls to 0 over the run. For a table or a linear
        function, it starts lower if the run is long.
    critic_alpha : float or schedule, optional
        The step size of v̂. The default adapts to the features and to the reward's units.
    entropy_coefficient : float, default 0
        The weight of an entropy bonus, in the reward's units.
    discount_gradient : bool, default True
        Whether step t has the weight γᵗ. Without it, as in most published code, the update is not
        the gradient of the start state's value.
    optimiser : {"rmsprop", "sgd"}, optional
        RMSProp's steps do not depend on the reward's units; "sgd" is θ ← θ + α g, and needs
        `alpha`. The default is "sgd" if `alpha` is given for a table or a linear function.
    network : torch.nn.Module, optional
        The policy, in place of the library's. It has one output for each discrete action, or the
        means and then the log standard deviations of an action whose bounds are scaled to ±1. A
        copy is trained on the CPU, and v̂ is the library's network.
    **options
        See `Options`. `initial` and `record_every` apply to the policy's weights.

    Returns
    -------
    Result
        The learned `policy`, the training log and, with a baseline, v̂.
    """
    baseline = checks.validate_boolean("baseline", baseline)
    if not baseline and critic_alpha is not None:
        raise ValueError("critic_alpha is the baseline's step size; leave it out if baseline=False")
    setup = build_policy_setup(
        "REINFORCE",
        world,
        options,
        network,
        alpha=alpha,
        optimiser=optimiser,
        entropy_coefficient=entropy_coefficient,
        discount_gradient=discount_gradient,
        rates=_REINFORCE_RATES,
        needs_episode_ends=True,
    )
    function, critic = build_critic(setup, critic_alpha) if baseline else (None, ZeroBaseline())
    spec, monitor = setup.task.spec, setup.monitor
    episode = allocate_episode_buffer(spec, min(monitor.time_limit, monitor.max_steps))
    if isinstance(spec.actions, BoxActionSpace):
        actions: Any = np.empty((len(episode.A), spec.actions.dimension))
        episode = episode._replace(A=actions)
    arguments = setup.actor, critic, episode, setup.gamma, setup.gradient_gamma
    return train_policy(setup, function, run_reinforce, arguments)


@resumable
def actor_critic(
    world: EnvironmentLike,
    *,
    alpha: ScheduleLike | None = None,
    critic_alpha: ScheduleLike | None = None,
    entropy_coefficient: float = 0.0,
    discount_gradient: bool = True,
    optimiser: str | None = None,
    network: TorchModule | None = None,
    **options: Unpack[Options],
) -> Result:
    """The one-step actor–critic: a policy gradient with the TD error in place of the advantage.

    The critic has the same features as the policy. Where they alias states, as in the short
    corridor, the TD error is a biased estimate of the advantage: use `reinforce` there.

    Parameters
    ----------
    world : MDP, simulator or Gymnasium environment
        The environment to learn in.
    alpha, critic_alpha, entropy_coefficient, discount_gradient, optimiser, network
        As for `reinforce`.
    **options
        See `Options`. `initial` and `record_every` apply to the policy's weights.

    Returns
    -------
    Result
        The learned `policy`, its v̂ and the training log.
    """
    setup = build_policy_setup(
        "Actor–critic",
        world,
        options,
        network,
        alpha=alpha,
        optimiser=optimiser,
        entropy_coefficient=entropy_coefficient,
        discount_gradient=discount_gradient,
        rates=_ACTOR_CRITIC_RATES,
    )
    function, critic = build_critic(setup, critic_alpha)
    arguments = setup.actor, critic, setup.gamma, setup.gradient_gamma
    return train_policy(setup, function, run_actor_critic, arguments)
