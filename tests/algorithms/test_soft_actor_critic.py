import copy
import pickle

import gymnasium
import numpy as np
import pytest
from scipy.stats import kstest

import rlbook_lib as rl
from rlbook_lib.algorithms.soft_actor_critic import actor
from rlbook_lib.approximators.divergence import DivergenceError

SHORT_RUN = {"steps": 150, "hidden": 8, "batch_size": 8, "compiled": False}


class Delivery:
    """An episode is two steps. The best action is a quarter, then three quarters, of the range."""

    states, gamma = (0, 1), 0.9

    def __init__(self, action_low=-1.0, action_high=1.0, reward_unit=1.0):
        self.action_low, self.action_high, self.reward_unit = action_low, action_high, reward_unit

    def reset(self, rng):
        return 0

    def step(self, state, action, rng):
        fraction = (action - self.action_low) / (self.action_high - self.action_low)
        return 1, -self.reward_unit * (fraction - 0.25 - state / 2) ** 2, state == 1


def squash_grid(mean, log_std, noise):
    samples = actor.allocate_samples(len(noise), 1)
    samples.outputs[:], samples.noise[:, 0] = (mean, log_std), noise
    actor.squash_noise(samples)
    return samples.actions[:, 0], samples.log_probabilities


@pytest.mark.parametrize(("mean", "log_std"), [(0, 0), (1.5, -1), (-0.5, 0.5), (0, -5)])
def test_squashed_density_integrates_to_the_gaussian_probability(mean, log_std):
    for limit, expected in [(1, 0.682689), (7, 1)]:
        actions, log_densities = squash_grid(mean, log_std, np.linspace(-limit, limit, 20_001))
        assert np.trapezoid(np.exp(log_densities), actions) == pytest.approx(expected, abs=1e-5)


def test_saturated_action_has_finite_density_and_nan_is_divergence():
    actions, log_densities = squash_grid(400, 0, [0])
    assert actions[0] == 1
    assert log_densities[0] == pytest.approx(800 - np.log(4) - np.log(2 * np.pi) / 2)
    with pytest.raises(DivergenceError):
        squash_grid(np.nan, 0, [0])


@pytest.mark.parametrize(("log_std", "expected"), [(3, 0), (1, -1), (-25, -1)])
def test_entropy_bonus_does_not_raise_log_std_beyond_its_bound(log_std, expected):
    samples, gradient = actor.allocate_samples(1, 1), np.ones((1, 2), np.float32)
    samples.outputs[0, 1] = log_std
    actor.compute_actor_gradient(samples, np.zeros((2, 1, 1), np.float32), 1.0, gradient)
    assert gradient.tolist() == [[0, expected]]


@pytest.mark.slow
def test_policy_approaches_the_soft_optimal_policy_of_lqr():
    world, temperature = rl.worlds.lqr(), 0.1
    result, exact = (
        rl.sac(world, steps=10_000, time_limit=10, temperature=temperature),
        world.solve(),
    )
    _, B, _, R = world.matrices
    exact_std = np.sqrt(temperature / (2 * (R + world.gamma * B.T @ exact.P @ B).item()))
    states = np.random.default_rng(0).uniform(-0.7, 0.7, (100, 2))
    means, stds = np.array([result.policy.distribution(state) for state in states])[..., 0].T
    optimal = -states @ exact.K[0]
    assert result.compiled
    assert np.linalg.norm(means - optimal) < 0.2 * np.linalg.norm(optimal)
    assert np.median(stds) == pytest.approx(exact_std, rel=0.25)


@pytest.mark.slow
def test_compiled_and_interpreted_runs_are_identical():
    compiled, interpreted = (
        rl.sac(rl.worlds.lqr(noise=0.1), **SHORT_RUN | {"compiled": flag}) for flag in (True, False)
    )
    assert (compiled.compiled, interpreted.compiled) == (True, False)
    assert np.array_equal(compiled.policy.w, interpreted.policy.w)
    assert np.array_equal(compiled.returns, interpreted.returns)


@pytest.mark.slow
def test_entropy_is_held_at_its_target_on_finite_states():
    world = Delivery(10, 50)
    policy = rl.sac(world, steps=2500, hidden=32, batch_size=32, alpha=0.01).policy
    means, stds = np.transpose([policy.distribution(state) for state in world.states])
    assert means == pytest.approx([20, 40], abs=1.5)
    # The policy is nearly Gaussian, and 20 is half of the range of actions.
    assert np.log(stds / 20 * np.sqrt(2 * np.pi * np.e)).mean() == pytest.approx(-1, abs=0.2)


@pytest.mark.parametrize("temperature", [None, 0.01])
def test_result_is_independent_of_reward_and_action_units(temperature):
    unit, reference = 1e6, rl.sac(Delivery(), temperature=temperature, **SHORT_RUN)
    scaled_temperature = temperature and temperature * unit
    scaled = rl.sac(Delivery(3, 703, unit), temperature=scaled_temperature, **SHORT_RUN)
    assert scaled.returns / unit == pytest.approx(reference.returns, abs=1e-4)
    actions = [result.policy.to_deterministic()(1) for result in (reference, scaled)]
    assert actions[1] == pytest.approx(353 + 350 * actions[0], abs=0.05)


def test_gymnasium_result_survives_saving_and_pickling(tmp_path):
    env = gymnasium.make("Pendulum-v1")
    result, observation = rl.sac(env, record_every=75, **SHORT_RUN), env.reset(seed=0)[0]
    rl.save(result, tmp_path / "sac.npz")
    expected = result.policy.to_deterministic()(observation)
    assert expected in env.action_space
    for policy in (
        rl.load(tmp_path / "sac.npz").policy,
        pickle.loads(pickle.dumps(result)).policy,
        result.history[-1],
    ):
        assert policy.to_deterministic()(observation) == expected
    assert result.history[0].to_deterministic()(observation) != expected


def test_experiment_repeats_single_runs():
    curves = rl.experiment(
        rl.sac, Delivery(), seeds=2, workers=1, measure=lambda r: r.returns, **SHORT_RUN
    )
    assert np.array_equal(curves.samples[0, 1], rl.sac(Delivery(), seed=1, **SHORT_RUN).returns)


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        (rl.worlds.cliff(), {}, r"discrete actions.*rl\.dqn"),
        (Delivery(0, np.inf), {}, "SAC needs finite bounds"),
        (Delivery(), {"target_entropy": 0.7}, "target_entropy must be below 0.693"),
        (Delivery(), {"target_entropy": 0, "temperature": 1}, "either temperature"),
        (Delivery(), {"tau": 0}, "tau must be above 0"),
        (Delivery(), {"hidden": ()}, "hidden needs at least one layer"),
    ],
)
def test_unusable_settings_name_the_cause(world, options, message):
    with pytest.raises(ValueError, match=message):
        rl.sac(world, steps=10, **options)


@pytest.mark.torch
@pytest.mark.slow
def test_pytorch_modules_learn_and_are_left_unchanged(torch):
    torch.manual_seed(0)
    network, *critics = (
        torch.nn.Sequential(torch.nn.Linear(size, 32), torch.nn.ReLU(), torch.nn.Linear(32, count))
        for size, count in [(2, 2), (3, 1), (3, 1)]
    )
    initial = copy.deepcopy(network.state_dict())
    options = {"network": network, "steps": 400, "batch_size": 32, "temperature": 0.01}
    policy = rl.sac(Delivery(), q_networks=critics, alpha=0.01, **options).policy
    assert [policy.distribution(s).mean for s in (0, 1)] == pytest.approx([-0.5, 0.5], abs=0.2)
    assert all(torch.equal(initial[name], value) for name, value in network.state_dict().items())
    with pytest.raises(ValueError, match="same weights"):
        rl.sac(Delivery(), q_networks=[critics[0]] * 2, **options)


def test_updates_start_after_the_warm_up_and_follow_update_every():
    arrays = rl.sac(Delivery(), warm_up=30, update_every=4, **SHORT_RUN).log.state.arrays
    assert arrays["loop.agent.actor.optimiser.step_count"] == len(range(32, 151, 4))


def test_warm_up_actions_are_uniform():
    actions = []

    class RecordedDelivery(Delivery):
        def step(self, state, action, rng):
            actions.append(action)
            return super().step(state, action, rng)

    rl.sac(RecordedDelivery(2.0, 5.0), **SHORT_RUN | {"steps": 5001, "warm_up": 5000})
    assert kstest(actions, "uniform", (2, 3)).statistic < 0.03
