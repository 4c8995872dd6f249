"""The library's implementation of each workload, through its public API."""

from typing import Any, Unpack

import rlbook_lib as rl
from benchmarks.timing import Job
from rlbook_lib.core.types import FloatArray, IntArray
from rlbook_lib.training.result import Result
from rlbook_lib.training.value_function import LearnedPolicy


def prepare_solve(mdp: rl.MDP, tol: float) -> Job[FloatArray]:
    return lambda: rl.solve(mdp, tol=tol).v


def prepare_backward_induction(mdp: rl.MDP, horizon: int) -> Job[FloatArray]:
    return lambda: rl.solve(mdp, horizon=horizon).v[0]


def prepare_taxi(
    steps: int, seed_count: int, alpha: float, epsilon: float, gamma: float
) -> Job[FloatArray]:
    """The job returns action values, indexed by [seed, state, action]."""
    mdp = rl.MDP.from_gymnasium(_make_gymnasium_environment("Taxi-v4"), gamma)
    if seed_count == 1:
        return lambda: rl.q_learning(mdp, steps=steps, alpha=alpha, epsilon=epsilon).w[None]
    return lambda: rl.experiment(
        rl.q_learning,
        mdp,
        seeds=seed_count,
        measure=lambda result: result.w.ravel(),
        steps=steps,
        alpha=alpha,
        epsilon=epsilon,
    ).samples.reshape(seed_count, -1, mdp.n_actions)


def prepare_gymnasium_taxi(
    alpha: float, epsilon: float, **options: Unpack[rl.Options]
) -> Job[FloatArray]:
    env = _make_gymnasium_environment("Taxi-v4")
    return lambda: rl.q_learning(env, alpha=alpha, epsilon=epsilon, **options).w[None]


def stick_on_20(state: tuple[int, int, bool]) -> str:
    return "stick" if state[0] >= 20 else "twist"


def prepare_blackjack(episodes: int) -> Job[FloatArray]:
    mdp = rl.worlds.blackjack()
    return lambda: rl.mc_prediction(mdp, stick_on_20, episodes=episodes).v


def prepare_mountain_car(
    steps: int, alpha: float, epsilon: float, use_gymnasium: bool = False
) -> Job[IntArray]:
    """The job returns the length of each episode."""
    env = (
        _make_gymnasium_environment("MountainCar-v0") if use_gymnasium else rl.worlds.mountain_car()
    )
    return lambda: (
        rl.sarsa(
            env,
            features=rl.features.tiles(8, 8),
            gamma=1,
            steps=steps,
            alpha=alpha,
            epsilon=epsilon,
        ).lengths
    )


def prepare_cart_pole(steps: int, buffer_size: int) -> Job[LearnedPolicy]:
    env = rl.worlds.cart_pole()
    return lambda: (
        rl.dqn(
            env, hidden=(64, 64), batch_size=64, update_every=1, steps=steps, memory=buffer_size
        ).policy
    )


def prepare_ppo(**arguments: Any) -> Job[LearnedPolicy]:
    env = rl.worlds.cart_pole()
    return lambda: _get_deterministic_policy(rl.ppo(env, **arguments))


def prepare_sac(**arguments: Any) -> Job[LearnedPolicy]:
    env = rl.worlds.pendulum()
    return lambda: _get_deterministic_policy(rl.sac(env, **arguments))


def _get_deterministic_policy(result: Result) -> LearnedPolicy:
    assert result.parameterised_policy is not None
    return result.parameterised_policy.to_deterministic()


def _make_gymnasium_environment(name: str) -> Any:
    # Imported here, since a whole script is timed with its imports.
    import gymnasium

    return gymnasium.make(name)
