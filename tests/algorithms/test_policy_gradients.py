"""REINFORCE and the actor–critic, against updates by hand and the exact policy gradient."""

import gymnasium
import numpy as np
import pytest

import rlbook_lib as rl
from tests.environments.test_from_gymnasium import MaskedChain

LEARNERS = [rl.reinforce, rl.actor_critic]
CORRIDOR = rl.worlds.short_corridor()
parametrize_learner = pytest.mark.parametrize("learner", LEARNERS)


def build_random_mdp(reward_scale=1.0):
    """Three states and a terminal one. Action 2 is unavailable in state 1."""
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(4), (3, 4)), reward_scale * rng.normal(1, 2, (4, 3))
    R[1, 2] = -np.inf
    return rl.MDP.from_arrays(P, R, 0.7, terminal=[3], start=0)


def build_chain():
    """State 0 leads to 1 with reward 1, and 1 terminates with reward 4, under either action."""
    outcomes = {0: [(1, 1, 1)], 1: [(1, 2, 4)]}
    actions = {state: dict.fromkeys("ab", row) for state, row in outcomes.items()}
    return rl.MDP.from_outcomes(actions, 0.5, terminal=[2], start=0)


def measure_mean_update(learner, world, theta, episodes, **settings):
    """Return the mean gradient estimate of an episode, and its standard error."""
    alpha, block_size = 1e-10, episodes // 50
    settings |= {"episodes": episodes, "record_every": block_size}
    history = learner(world, alpha=alpha, initial=theta, **settings).history
    blocks = np.diff(history.w, axis=0)[1:] / (
        alpha * block_size
    )  # The critic learns in the first.
    return blocks.mean(axis=0), blocks.std(axis=0) / np.sqrt(len(blocks) - 1)


class QuadraticReward:
    """One step, with reward −(a − 7)², for actions from 0 to 20."""

    low, high, gamma, action_low, action_high = (0.0,), (1.0,), 1.0, 0.0, 20.0

    def reset(self, rng):
        return (0.5,)

    def step(self, state, action, rng):
        return state, -((action - 7.0) ** 2), True


@pytest.mark.parametrize(
    ("learner", "settings", "weights", "values"),
    [
        (rl.reinforce, {}, [3, 0.5 * 4], [1.5, 2]),
        (rl.reinforce, {"discount_gradient": False}, [3, 4], [1.5, 2]),
        (rl.actor_critic, {}, [1, 0.5 * 4], [0.5, 2]),
        (rl.actor_critic, {"discount_gradient": False}, [1, 4], [0.5, 2]),
    ],
)
def test_first_episode_matches_hand_calculation(learner, settings, weights, values):
    settings = settings | {"episodes": 1, "alpha": 0.1, "critic_alpha": 0.5, "compiled": False}
    result = learner(build_chain(), **settings)
    # Under the uniform policy the score is ±1/2.
    expected = 0.1 * np.outer(weights, [-0.5, 0.5])
    assert np.sort(result.policy.w[:2]) == pytest.approx(expected)
    assert result.v[:2] == pytest.approx(values)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        (rl.reinforce, {"baseline": False}),
        (rl.reinforce, {}),
        (rl.actor_critic, {"critic_alpha": 0.005}),
    ],
)
def test_mean_update_is_exact_gradient_only_with_discount(learner, settings):
    mdp, theta = build_random_mdp(), np.random.default_rng(1).normal(size=(4, 3))
    expected = rl.policy_gradient(mdp, theta).gradient
    mean, error = measure_mean_update(learner, mdp, theta, 400_000, **settings)
    assert (np.abs(mean - expected) <= 4 * error).all()
    assert error.max() < 0.02 * np.abs(expected).max()
    mean, error = measure_mean_update(
        learner, mdp, theta, 400_000, discount_gradient=False, **settings
    )
    assert (np.abs(mean - expected) > 10 * error).any()


@pytest.mark.slow
def test_mean_gaussian_update_is_exact_gradient():
    # In the environment's units μ = 10 + 10 θ₀ and σ = 10 exp θ₁, and J = −(μ − 7)² − σ².
    theta, constant = np.array([[-0.1], [np.log(0.1)]]), rl.features.aggregation(1)
    mean, error = measure_mean_update(
        rl.reinforce, QuadraticReward(), theta, 5000, features=constant
    )
    assert (np.abs(mean - [[-40], [-2]]) <= 4 * error).all()
    assert (error < [[2], [0.5]]).all()


@pytest.mark.slow
@parametrize_learner
def test_gaussian_policy_finds_best_action_within_asymmetric_bounds(learner):
    policy = learner(QuadraticReward(), episodes=5000).policy
    mean, std = policy.distribution((0.5,))
    assert (mean, std) == pytest.approx((7, 0), abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize("baseline", [True, False])
def test_reinforce_finds_stochastic_optimum_of_short_corridor(baseline):
    def measure_right_probability(result):
        return result.policy.distribution(0)["right"]

    settings = {"episodes": 20_000, "baseline": baseline, "initial": [[3], [0]]}
    runs = rl.experiment(
        rl.reinforce, CORRIDOR, seeds=5, measure=measure_right_probability, **settings
    )
    assert runs.samples == pytest.approx(2 - 2**0.5, abs=0.07)


@pytest.mark.slow
@parametrize_learner
def test_defaults_approach_optimum(learner):
    mdp = build_random_mdp()
    learned = rl.evaluate(mdp, learner(mdp, episodes=20_000).policy).start_value
    assert learned == pytest.approx(rl.solve(mdp).start_value, rel=0.03)


@parametrize_learner
def test_entropy_gradient_is_discounted_like_the_reward(learner):
    outcomes = {state: dict.fromkeys("ab", ((1, state + 1, 0),)) for state in (0, 1)}
    mdp = rl.MDP.from_outcomes(outcomes, 0.5, terminal=[2], start=0)
    theta, p = np.log([[0.8, 0.2]] * 3), np.array([0.8, 0.2])
    settings = {"episodes": 1, "alpha": 0.1, "entropy_coefficient": 2, "compiled": False}
    update = learner(mdp, initial=theta, **settings).policy.w - theta
    entropy_gradient = -p * (np.log(p) - p @ np.log(p))
    assert update[:2] == pytest.approx(0.1 * 2 * np.outer([1, 0.5], entropy_gradient))


@pytest.mark.slow
def test_entropy_bonus_gives_softmax_of_rewards():
    bandit = rl.MDP.from_outcomes({0: {"a": [(1, 1, 0)], "b": [(1, 1, 1)]}}, 1.0, terminal=[1])
    policy = rl.actor_critic(bandit, episodes=20_000, entropy_coefficient=0.5).policy
    assert policy.distribution(0)["b"] == pytest.approx(1 / (1 + np.exp(-2)), abs=0.02)


@pytest.mark.slow
@parametrize_learner
@pytest.mark.parametrize("settings", [{}, {"hidden": 4}], ids=["table", "network"])
@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_defaults_do_not_depend_on_reward_units(learner, settings, scale):
    first, second = (
        learner(build_random_mdp(factor), episodes=50, compiled=False, **settings)
        for factor in (1, scale)
    )
    assert second.policy.w == pytest.approx(first.policy.w)
    assert second.v / scale == pytest.approx(first.v)


@pytest.mark.slow
@parametrize_learner
def test_compiled_and_interpreted_runs_agree_exactly(learner):
    first, second = (
        learner(build_random_mdp(), steps=500, compiled=flag) for flag in (True, False)
    )
    assert (first.compiled, second.compiled) == (True, False)
    assert first.policy.w.tolist() == second.policy.w.tolist()


@pytest.mark.slow
def test_continuous_actions_run_compiled():
    first, second = (
        rl.reinforce(rl.worlds.lqr(), steps=200, compiled=flag) for flag in (True, False)
    )
    assert first.compiled
    assert first.policy.w == pytest.approx(second.policy.w)


@pytest.mark.slow
@parametrize_learner
@pytest.mark.parametrize("is_box", [False, True])
def test_masked_actions_are_not_taken_and_results_are_saved(learner, is_box, tmp_path):
    env, mask = MaskedChain(is_box), [0, 1, 1]
    result, start = learner(env, gamma=1, episodes=300), env.observe(0)
    rl.save(result, tmp_path / "policy.npz")
    loaded = rl.load(tmp_path / "policy.npz")
    assert loaded.value(start) == result.value(start) == pytest.approx(-3, abs=0.5)
    for policy in (result.policy, loaded.policy):
        assert policy.distribution(start, action_mask=mask)[1] > 0.85
        assert rl.rollout(MaskedChain(is_box), policy.to_deterministic(), episodes=2).mean == -3


def test_features_of_states_and_actions_give_one_weight_vector():
    features = np.tile(np.eye(2), (4, 1, 1))
    result = rl.actor_critic(CORRIDOR, steps=20, features=features, compiled=False)
    assert result.policy.w.shape == rl.policy_gradient(CORRIDOR, features=features).gradient.shape


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimiser": "sgd"}, "needs alpha="),
        ({"baseline": False, "critic_alpha": 0.1}, "critic_alpha is the baseline's"),
        ({"entropy_coefficient": -1}, "entropy_coefficient must be at least 0"),
    ],
)
def test_inconsistent_settings_are_rejected(settings, message):
    with pytest.raises(ValueError, match=message):
        rl.reinforce(CORRIDOR, episodes=1, **settings)


@pytest.mark.slow
def test_reinforce_forgets_the_gradients_of_its_first_long_episodes():
    """The uniform policy's value on the cliff is below −60,000, and the safe path's is −17."""
    cliff = rl.worlds.cliff()
    for seed in range(4):
        policy = rl.reinforce(cliff, episodes=5000, seed=seed).policy
        assert rl.evaluate(cliff, policy).start_value > -18


@pytest.mark.slow
@pytest.mark.parametrize("budget", [{"episodes": 100_000}, {"steps": 2_000_000}])
def test_long_reinforce_run_does_not_saturate_a_poor_policy(budget):
    lake = rl.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"), gamma=0.99)
    policies = [rl.reinforce(lake, seed=seed, **budget).policy for seed in range(5)]
    values = [rl.evaluate(lake, policy).start_value for policy in policies]
    assert np.median(values) == pytest.approx(rl.solve(lake).start_value, rel=0.03)


@parametrize_learner
def test_truncated_episode_bootstraps(learner):
    """The targets are 1 and then 1 + 0.5 · 0.5, and v̂ moves halfway to each."""
    loop = rl.MDP.from_outcomes({0: dict.fromkeys("ab", ((1, 0, 1),))}, 0.5)
    result = learner(loop, episodes=2, time_limit=1, critic_alpha=0.5, compiled=False)
    assert result.value(0) == pytest.approx(0.875)


def test_rmsprop_steps_are_alpha_for_gradients_of_one_magnitude():
    bandit = rl.MDP.from_outcomes({0: dict.fromkeys("ab", ((1, 1, 7),))}, 1.0, terminal=[1])
    settings = {"baseline": False, "alpha": 1e-6, "optimiser": "rmsprop", "compiled": False}
    history = rl.reinforce(bandit, episodes=40, record_every=1, **settings).history
    assert abs(np.diff(history.w[:, 0, 0])) == pytest.approx([1e-6] * 40, rel=1e-3)
