"""PPO against autograd, exact optima and its invariances."""

import math

import gymnasium
import numpy as np
import pytest

import rlbook_lib as rl
from rlbook_lib.algorithms.proximal_policy.heads import GaussianHead, SoftmaxHead
from rlbook_lib.algorithms.proximal_policy.loss import (
    compute_clipped_gradient,
    compute_value_gradient,
)
from rlbook_lib.algorithms.proximal_policy.standardiser import (
    allocate_standardiser,
    fold_into_weights,
    write_standardised_input,
)
from rlbook_lib.approximators.batch_network import allocate_inputs
from rlbook_lib.approximators.optimisers import allocate_adam
from rlbook_lib.training import ppo_diagnostics, recorders

SHORT_RUN = {"hidden": 8, "n_envs": 3, "rollout_steps": 20, "batch_size": 25, "compiled": False}


def build_chain(unit=1.0):
    """Quit for half the prize in any state, or go on to the prize. The last state cannot quit."""
    outcomes = {
        state: {"quit": [(1.0, "end", unit / 2)], "go": [(0.9, state + 1, 0), (0.1, state, 0)]}
        for state in range(3)
    }
    outcomes[3] = {"go": [(1.0, "end", unit)]}
    return rl.MDP.from_outcomes(outcomes, gamma=0.95, terminal=["end"], start=0)


class TargetSimulator:
    """One step, whose best action lies 70% of the way from `low` to `high`."""

    low, high, gamma = 0, 1, 0.9

    def __init__(self, low, high):
        self.action_low, self.action_high = low, high

    def reset(self, rng):
        return 0.5

    def step(self, state, action, rng):
        assert self.action_low <= action <= self.action_high
        fraction = (action - self.action_low) / (self.action_high - self.action_low)
        return state, -((fraction - 0.7) ** 2), True


class Line:
    """A noisy walk from 0 that is pulled back to 0. Every step has the same reward.

    It is observed as `origin` + `unit` × position, within bounds that are `bound` steps away.
    """

    actions, gamma, time_limit = (-1, 1), 0.99, 100

    def __init__(self, reward=-1.0, origin=0.0, unit=1.0, bound=10):
        self.reward, self.origin, self.unit = reward, origin, unit
        self.low, self.high = origin - bound * unit, origin + bound * unit

    def reset(self, rng):
        return self.origin

    def step(self, state, action, rng):
        position = 0.8 * (state - self.origin) / self.unit + action + rng.uniform(-0.5, 0.5)
        return self.origin + self.unit * position, self.reward, False


@pytest.mark.torch
@pytest.mark.parametrize("clip", [0.2, math.inf])
@pytest.mark.parametrize("kind", ["softmax", "gaussian"])
def test_loss_gradients_and_statistics_match_autograd(kind, clip):
    import torch

    rng, n = np.random.default_rng(0), 40
    rows, advantages = rng.permutation(60)[:n], rng.normal(size=60)
    outputs, gradient = rng.normal(size=(2, n, 3)).astype(np.float32)
    output_tensor = torch.tensor(outputs, dtype=torch.float64, requires_grad=True)
    if kind == "softmax":
        actions = rng.integers(3, size=60)
        available = (rng.random((60, 3)) < 0.7) | (np.arange(3) == actions[:, None])
        head = SoftmaxHead(actions, available, np.zeros(3))
        logits = output_tensor.masked_fill(torch.tensor(~available[rows]), -1e9)
        distribution = torch.distributions.Categorical(logits=logits)
    else:
        log_std, log_std_gradient = np.array([[-0.5, 0, 0.3], [0, 0, 0]], np.float32)
        actions = rng.normal(size=(60, 3))
        head = GaussianHead(actions, log_std, log_std_gradient, np.zeros(3), allocate_adam(3))
        log_std_tensor = torch.tensor(log_std, dtype=torch.float64, requires_grad=True)
        normal = torch.distributions.Normal(output_tensor, log_std_tensor.exp())
        distribution = torch.distributions.Independent(normal, 1)
    log_probabilities, old = distribution.log_prob(torch.tensor(actions[rows])), np.zeros(60)
    old[rows] = log_probabilities.detach().numpy() + rng.normal(0, 0.3, n)
    ratios, A = (log_probabilities - torch.tensor(old[rows])).exp(), torch.tensor(advantages[rows])
    objective = torch.minimum(ratios * A, ratios.clamp(1 - clip, 1 + clip) * A)
    (-objective - 0.1 * distribution.entropy()).mean().backward()

    statistics = np.zeros(6)
    compute_clipped_gradient(head, outputs, rows, old, advantages, clip, 0.1, gradient, statistics)
    np.testing.assert_allclose(gradient, output_tensor.grad, atol=1e-6)
    if kind == "gaussian":
        np.testing.assert_allclose(head.gradient, log_std_tensor.grad, atol=1e-5)
    ratios = ratios.detach().numpy()
    expected = (ratios - 1 - np.log(ratios)).sum(), (abs(ratios - 1) > clip).sum(), ratios.max()
    assert statistics[1:4] == pytest.approx(expected)

    values, value_gradient = outputs[:, :1].copy(), np.zeros((n, 1), np.float32)
    value_tensor = torch.tensor(values, requires_grad=True)
    (0.5 * (value_tensor[:, 0] - A) ** 2).mean().backward()
    compute_value_gradient(values, rows, advantages, value_gradient)
    np.testing.assert_allclose(value_gradient, value_tensor.grad, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_policy_and_critic_reach_exact_optimum_in_any_reward_unit(unit):
    mdp = build_chain(unit)
    result, optimum = rl.ppo(mdp, steps=60_000, hidden=16), rl.solve(mdp, tol=1e-9 * unit)
    assert result.compiled and result.policy.distribution(3) == {"go": 1.0}
    value = rl.evaluate(mdp, result.policy).start_value
    assert value == pytest.approx(optimum.start_value, rel=0.01)
    assert result.v == pytest.approx(optimum.v, rel=0.03)


def test_scaling_rewards_by_a_power_of_two_changes_only_the_values():
    small, large = (rl.ppo(build_chain(unit), steps=300, **SHORT_RUN) for unit in (2**-10, 2**20))
    np.testing.assert_array_equal(small.policy.w, large.policy.w)
    np.testing.assert_allclose(2**30 * small.v, large.v)


def test_units_and_bounds_of_observations_do_not_change_policy_or_values():
    lines = Line(), Line(origin=-40, unit=0.01, bound=1e6)
    results = [rl.ppo(line, steps=300, **SHORT_RUN) for line in lines]
    for position in (-3, 0, 2):
        first, second = (
            (run.policy.distribution(state)[1], run.value(state))
            for run, line in zip(results, lines, strict=True)
            for state in [line.origin + line.unit * position]
        )
        assert first == pytest.approx(second, rel=1e-4)


@pytest.mark.parametrize(("reward", "expected"), [(-8.0, -16), (0.0, -1), (8.0, 0)])
def test_critic_starts_below_true_values_for_either_sign_of_reward(reward, expected):
    """At γ = 0 the true value is the reward, and the critic's unit is its size, or else 1."""
    result = rl.ppo(Line(reward), steps=60, gamma=0, alpha=1e-9, **SHORT_RUN)
    assert result.values([-3, 0, 2]) == pytest.approx([expected] * 3, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_defaults_learn_acrobot_whose_first_rewards_are_all_equal(seed):
    """A policy that damps the swing, or acts at random, has a return of about −500."""
    result = rl.ppo(gymnasium.make("Acrobot-v1"), steps=30_000, gamma=0.99, seed=seed)
    assert result.returns[-10:].mean() > -300


def test_folded_weights_give_outputs_of_standardised_inputs():
    rng, standardiser = np.random.default_rng(0), allocate_standardiser(3, 5)
    points, x = rng.normal([0.5, 0, -0.3], [0.01, 2, 0], (50, 3)), allocate_inputs(50, 3)
    for row, point in enumerate(points):
        write_standardised_input(standardiser, np.arange(3), point, x, row)
    expected = (points - points.mean(axis=0)) * [*1 / points.std(axis=0)[:2], 0]
    np.testing.assert_allclose(x[1][-1], expected[-1], rtol=1e-6)

    layer = rng.normal(size=(4, 5))
    folded = layer.copy()
    fold_into_weights(standardiser, folded.ravel())
    np.testing.assert_allclose(points @ folded[:3] + folded[3], expected @ layer[:3] + layer[3])


def test_warm_start_keeps_policy_that_was_trained_on_standardised_inputs():
    trained = rl.ppo(Line(), steps=300, alpha=0.05, record_every=300, **SHORT_RUN)
    restarted = rl.ppo(Line(), steps=60, alpha=1e-9, initial=trained.policy.w, **SHORT_RUN)
    expected = trained.policy.distribution(2)
    assert restarted.policy.distribution(2) == pytest.approx(expected)
    assert trained.history[-1].distribution(2) == expected


def test_file_without_normalise_observations_resumes_without_it(tmp_path):
    settings = SHORT_RUN | {"steps": 200, "n_envs": 1, "normalise_observations": False}
    expected = rl.ppo(rl.worlds.cart_pole(), **settings)
    partial = rl.ppo(rl.worlds.cart_pole(), callback=bool, callback_every=70, **settings)
    del partial.log.state.settings["normalise_observations"]
    del partial.log.state.arrays["loop.collector.standardiser.statistics"]
    rl.save(partial, tmp_path / "a.npz")
    resumed = rl.ppo(rl.worlds.cart_pole(), resume=rl.load(tmp_path / "a.npz"), compiled=False)
    np.testing.assert_array_equal(resumed.policy.w, expected.policy.w)


def test_gaussian_policy_finds_best_action_within_any_bounds():
    fractions = []
    for low, high in [(-1, 1), (100, 500)]:
        result = rl.ppo(TargetSimulator(low, high), steps=3000, alpha=0.01, **SHORT_RUN)
        mean, std = result.policy.distribution(0.5)
        fractions.append([(mean - low) / (high - low), std / (high - low)])
    assert fractions[0] == pytest.approx(fractions[1], abs=1e-3)
    assert fractions[0][0] == pytest.approx(0.7, abs=0.03) and fractions[0][1] < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("make_world", [build_chain, rl.worlds.pendulum])
def test_compiled_run_equals_interpreted_run(make_world):
    settings = SHORT_RUN | {"steps": 500, "entropy_coefficient": 0.01, "time_limit": 5}
    interpreted = rl.ppo(make_world(), **settings)
    compiled = rl.ppo(make_world(), **settings | {"compiled": True})
    assert compiled.compiled and not interpreted.compiled
    np.testing.assert_array_equal(compiled.policy.w, interpreted.policy.w)
    np.testing.assert_array_equal(compiled.w, interpreted.w)
    np.testing.assert_array_equal(compiled.returns, interpreted.returns)
    assert repr(compiled.diagnostics) == repr(interpreted.diagnostics)


def test_full_episode_log_does_not_change_the_run(monkeypatch):
    expected = rl.ppo(build_chain(), steps=200, **SHORT_RUN)
    monkeypatch.setattr(recorders, "MAX_LOG_SIZE", 4)
    result = rl.ppo(build_chain(), steps=200, **SHORT_RUN)
    np.testing.assert_array_equal(result.returns, expected.returns)
    np.testing.assert_array_equal(result.policy.w, expected.policy.w)


def test_budget_and_history_count_episodes_of_all_environments():
    result = rl.ppo(build_chain(), episodes=100, record_every=25, **SHORT_RUN)
    assert result.episodes == 100 and result.history.at.tolist() == [0, 25, 50, 75, 100]
    assert result.history[0].distribution(0) == pytest.approx({"quit": 0.5, "go": 0.5}, abs=0.01)
    np.testing.assert_array_equal(result.history[-1].w, result.policy.w)


def test_history_keeps_standard_deviation_of_each_time(tmp_path):
    original = rl.ppo(TargetSimulator(0, 4), steps=240, record_every=120, **SHORT_RUN)
    rl.save(original, tmp_path / "ppo.npz")
    result = rl.load(tmp_path / "ppo.npz")
    assert result.history[0].distribution(0.5).std == pytest.approx(1)
    assert result.history[2].distribution(0.5) == result.policy.distribution(0.5)
    assert result.policy.distribution(0.5).std < 0.999


def test_diagnostics_show_effect_of_clipping_and_of_target_kl():
    settings = SHORT_RUN | {"steps": 60, "epochs": 40, "alpha": 0.003}
    unclipped, clipped, stopped = (
        rl.ppo(rl.worlds.cart_pole(), **settings, **extra).diagnostics
        for extra in ({"clip": None}, {}, {"clip": None, "target_kl": 0.001})
    )
    assert clipped.steps.tolist() == [60] and clipped.entropy == pytest.approx(math.log(2), 1e-3)
    assert unclipped.clip_fraction[0] == 0 < clipped.clip_fraction[0]
    assert unclipped.approximate_kl[0] > 2 * clipped.approximate_kl[0]
    assert 0.001 < stopped.approximate_kl[0] < 0.003


def test_diagnostics_are_subsampled_evenly_beyond_capacity():
    log = ppo_diagnostics.allocate_diagnostics_log(capacity=4)
    for step_count in range(11):
        log.finish_update(step_count)
    assert ppo_diagnostics.read_diagnostics(log).steps.tolist() == [0, 4, 8]


@pytest.mark.parametrize(
    "switch",
    [
        {"normalise_advantages": False},
        {"normalise_rewards": False},
        {"normalise_observations": False},
        {"max_gradient_norm": None},
        {"initial_output_scale": 1},
        {"lam": 1},
    ],
)
def test_each_implementation_detail_can_be_switched_off(switch):
    settings = SHORT_RUN | {"steps": 180}
    default, changed = (rl.ppo(rl.worlds.cart_pole(), **settings, **s) for s in ({}, switch))
    assert not np.allclose(default.policy.w, changed.policy.w, rtol=0, atol=1e-6)


@pytest.mark.parametrize("make_world", [build_chain, lambda: TargetSimulator(0, 4)])
def test_saved_policy_and_critic_load_unchanged(make_world, tmp_path):
    result = rl.ppo(make_world(), steps=100, **SHORT_RUN)
    rl.save(result, tmp_path / "ppo.npz")
    loaded = rl.load(tmp_path / "ppo.npz")
    assert loaded.policy.distribution(0) == result.policy.distribution(0)
    assert loaded.value(0) == result.value(0)
    assert repr(loaded.diagnostics) == repr(result.diagnostics)


@pytest.mark.parametrize(
    ("make_world", "n_envs"), [(rl.worlds.pendulum, 3), (lambda: gymnasium.make("CartPole-v1"), 1)]
)
def test_run_resumed_within_a_rollout_equals_uninterrupted_run(make_world, n_envs, tmp_path):
    settings = SHORT_RUN | {"steps": 200, "gamma": 0.9, "time_limit": 13, "n_envs": n_envs}
    expected = rl.ppo(make_world(), **settings)
    rl.save(rl.ppo(make_world(), callback=bool, callback_every=70, **settings), tmp_path / "a.npz")
    partial = rl.load(tmp_path / "a.npz")
    resumed = rl.ppo(make_world(), resume=partial, compiled=False)
    assert 70 <= partial.steps < 90
    np.testing.assert_array_equal(resumed.policy.w, expected.policy.w)
    np.testing.assert_array_equal(resumed.returns, expected.returns)
    assert repr(resumed.diagnostics) == repr(expected.diagnostics)


def test_experiment_runs_equal_single_runs():
    env = gymnasium.make_vec("CartPole-v1", 2, vectorization_mode="sync")
    settings = {"steps": 200, "gamma": 0.9, "hidden": 8}
    curves = rl.experiment(rl.ppo, env, seeds=[3, 4], measure=lambda run: run.policy.w, **settings)
    np.testing.assert_array_equal(
        curves.samples.reshape(2, -1)[1], rl.ppo(env, seed=4, **settings).policy.w
    )


@pytest.mark.torch
@pytest.mark.slow
def test_pytorch_modules_learn_optimal_policy_and_values():
    import torch

    torch.manual_seed(0)
    mdp = build_chain(1000.0)
    actor, critic = torch.nn.Linear(4, 2), torch.nn.Linear(4, 1)
    weights, alpha = actor.weight.detach().clone(), rl.schedules.linear(0.05)
    result = rl.ppo(
        mdp, steps=6000, rollout_steps=25, alpha=alpha, network=actor, value_network=critic
    )
    assert torch.equal(actor.weight, weights)
    assert result.policy.distribution(0)["go"] > 0.97
    assert result.v == pytest.approx(rl.solve(mdp).v, rel=0.05)


BANDIT = rl.MDP.from_outcomes({0: {a: [(1, "end", a)] for a in (0, 1)}}, 1.0, terminal="end")
ONE_UPDATE = {"steps": 50, "n_envs": 1, "rollout_steps": 50, "hidden": 4, "compiled": False}


def test_diagnostics_measure_the_policy_before_the_last_epoch():
    """The policy starts uniform, and each return is the action that was sampled."""
    settings = ONE_UPDATE | {"alpha": 0.05, "clip": 0.1, "initial_output_scale": 0}
    earlier, result = (rl.ppo(BANDIT, epochs=epochs, **settings) for epochs in (2, 3))
    ratios = 2 * earlier.policy.probabilities[0, result.returns.astype(int)]
    diagnostics = result.diagnostics
    assert abs(ratios - 1).min() > 0.1
    assert diagnostics.clip_fraction == pytest.approx([1])
    assert diagnostics.approximate_kl == pytest.approx([np.mean(ratios - 1 - np.log(ratios))], 1e-4)
    assert diagnostics.max_ratio == pytest.approx([ratios.max()], 1e-5)
    assert diagnostics.entropy == pytest.approx([math.log(2)])
    # The critic of a single state is a constant.
    assert diagnostics.explained_variance == pytest.approx([0], abs=1e-6)


def test_gradient_norms_are_clipped_and_the_actor_includes_log_std():
    """After one step, Adam's first moment is a tenth of the gradient."""
    settings = ONE_UPDATE | {"epochs": 1, "max_gradient_norm": 1e-3}
    arrays = rl.ppo(TargetSimulator(0, 1), **settings).log.state.arrays
    actor, head, critic = (
        np.linalg.norm(arrays[f"loop.{part}.optimiser.m"]) for part in ("actor", "head", "critic")
    )
    assert head > 1e-5
    assert [math.hypot(actor, head), critic] == pytest.approx([1e-4, 1e-4], rel=1e-4)


@pytest.mark.slow
def test_entropy_bonus_gives_softmax_of_rewards():
    unscaled = {"normalise_advantages": False, "normalise_rewards": False}
    policy = rl.ppo(BANDIT, steps=100_000, hidden=16, entropy_coefficient=0.5, **unscaled).policy
    assert policy.distribution(0)[1] == pytest.approx(1 / (1 + math.exp(-2)), abs=0.02)
