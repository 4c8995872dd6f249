"""Backward induction against a linear program, exact fractions and hand calculations."""

from fractions import Fraction

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import rlbook_lib as rl
from rlbook_lib.planning import finite_horizon
from tests.planning.helpers import make_deterministic_mdp

INVESTMENT = make_deterministic_mdp(
    {"poor": {"work": ("poor", 1), "study": ("rich", -3)}, "rich": {"work": ("rich", 3)}}
    | {"retiring": {"sell": ("end", 5), "work": ("retiring", 1)}}
)


@pytest.fixture(params=["NumPy", pytest.param("compiled", marks=pytest.mark.slow)])
def each_implementation(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(finite_horizon, "_MIN_COMPILED_WORK", 0)


def solve_linear_program(mdp, horizon, terminal_values):
    """Minimise Σ v subject to v[t] ≥ R + γ P v[t + 1] for each available action."""
    n = mdp.n_states
    current, following = np.eye(horizon, horizon + 1), np.eye(horizon, horizon + 1, 1)
    rows, limits = [], []
    for a, action in enumerate(mdp.actions):
        mask = mdp.available[:, a]
        lookahead = np.kron(following, mdp.gamma * mdp.transition_matrix(action)[mask])
        rows.append(lookahead - np.kron(current, np.eye(n)[mask]))
        limits.append(np.tile(-mdp.mean_reward[mask, a], horizon))
    bounds = [(0, 0) if is_terminal else (None, None) for is_terminal in mdp.terminal] * horizon
    bounds += [(value, value) for value in terminal_values]
    result = linprog(np.ones(len(bounds)), np.vstack(rows), np.hstack(limits), bounds=bounds)
    return result.x.reshape(horizon + 1, n)


@pytest.mark.usefixtures("each_implementation")
@pytest.mark.parametrize("gamma", [0, 0.9, 1])
def test_random_models_match_a_linear_program(gamma):
    rng = np.random.default_rng(0)
    for n in (3, 4, 5, 6, 7, 20):
        available = rng.random((n, 3)) < 0.7
        available[:, 1] = True
        P, R = rng.dirichlet(np.full(n, 0.2), (3, n)), rng.normal(size=(n, 3))
        mdp = rl.MDP.from_arrays(P, R, gamma, terminal=range(n % 2), available=available)
        terminal_values = 5 * rng.normal(size=n) * ~mdp.terminal
        solution = rl.solve(mdp, horizon=8, terminal_values=terminal_values)
        assert_allclose(solution.v, solve_linear_program(mdp, 8, terminal_values), atol=1e-6)
        v = terminal_values
        for time in reversed(range(8)):
            transitions, reward = mdp.chain(lambda s, t=time, f=solution.policy: f(s, t))
            v = reward + gamma * transitions @ v
        assert_allclose(v, solution.v[0], atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("gamma", [0.6, 1])
@pytest.mark.parametrize("terminal_count", [0, 20])
@pytest.mark.parametrize("reward_spread", [0, 1])  # With 0, tied actions cannot be eliminated.
def test_action_elimination_matches_full_backups(gamma, terminal_count, reward_spread):
    rng, n = np.random.default_rng(0), 150
    P = rng.dirichlet(np.full(n, 0.02), (6, n))
    R = rng.normal(size=(n, 1)) + reward_spread * rng.normal(size=(n, 6))
    P = P if reward_spread else P[[0] * 6]
    mdp = rl.MDP.from_arrays(P, R, gamma, terminal=range(terminal_count))
    assert 60 * mdp.successor.size > finite_horizon._MIN_COMPILED_WORK
    solution = rl.solve(mdp, horizon=60, terminal_values=-3)
    states = np.flatnonzero(~mdp.terminal)
    for time in range(60):
        q = R + gamma * (P @ solution.v[time + 1]).T
        assert_allclose(solution.v[time, states], q[states].max(axis=1), atol=1e-11)
        chosen_q = q[states, solution.action_indices[time, states]]
        assert_allclose(chosen_q, solution.v[time, states], atol=1e-11)


@pytest.mark.usefixtures("each_implementation")
def test_error_bound_covers_accumulated_rounding():
    solution = rl.solve(make_deterministic_mdp({"a": {"stay": ("a", 0.1)}}), horizon=2000)
    error = abs(Fraction(solution.value("a")) - 2000 * Fraction(0.1))
    assert 0 < error <= solution.error_bound < 1e-9


@pytest.mark.usefixtures("each_implementation")
def test_overflow_is_reported():
    with pytest.raises(ValueError, match="too large for floating point"):
        rl.solve(make_deterministic_mdp({"a": {"stay": ("a", 1e308)}}), horizon=5)


def test_policy_depends_on_the_time():
    solution = rl.solve(INVESTMENT, horizon=4)
    assert [solution.value("poor", time) for time in range(5)] == [6, 3, 2, 1, 0]
    actions = [solution.optimal_actions("poor", time) for time in range(4)]
    assert actions == [{"study"}, {"study", "work"}, {"work"}, {"work"}]
    assert [solution.policy("retiring", time) for time in (2, 3)] == ["work", "sell"]
    assert repr(solution).startswith("Optimal values with 4 steps left, within 1e-06")


@pytest.mark.parametrize(
    "terminal_values", [10, dict.fromkeys(["poor", "rich", "retiring"], 10), lambda state: 10]
)
def test_terminal_values_are_discounted_and_not_given_after_termination(terminal_values):
    solution = rl.solve(INVESTMENT.with_gamma(0.3), horizon=1, terminal_values=terminal_values)
    assert (solution.value("poor"), solution.value("retiring"), solution.value("end")) == (4, 5, 0)


def test_optimal_values_are_a_fixed_point():
    mdp = rl.worlds.cliff()
    optimal = rl.solve(mdp)
    assert_allclose(rl.solve(mdp, horizon=3, terminal_values=optimal).v[0], optimal.v)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"horizon": 0}, "horizon must be at least 1"),
        ({"horizon": 2.5}, "horizon must be a whole number"),
        ({"horizon": 10**12}, "horizon must be at most 1,000,000"),
        ({"terminal_values": 1}, "give horizon too"),
        ({"horizon": 2, "terminal_values": [1, 2]}, r"terminal_values has shape \(2,\)"),
        ({"horizon": 2, "terminal_values": {"poor": 1}}, "terminal_values has no value for state"),
        ({"horizon": 2, "terminal_values": {"por": 1}}, "terminal_values names an unknown state"),
        ({"horizon": 2, "terminal_values": [1] * 4}, "gives 1 to the terminal state 'end'"),
    ],
)
def test_invalid_arguments_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        rl.solve(INVESTMENT, **arguments)


def test_invalid_lookups_name_the_cause():
    solution = rl.solve(INVESTMENT, horizon=4)
    with pytest.raises(ValueError, match="time must be at least 0"):
        solution.value("poor", time=-1)
    with pytest.raises(ValueError, match="time must be at most 3"):
        solution.policy("poor", time=4)
    with pytest.raises(ValueError, match="'end' is terminal"):
        solution.policy("end")


def test_oversized_result_is_refused_before_any_work():
    with pytest.raises(ValueError, match=r"horizon=1,000,000 for 2,002 states.*the limit is 8 GB"):
        rl.solve(rl.worlds.random_walk(2000), horizon=10**6)


def make_started_investment():
    outcomes = {"poor": {"work": [(1, "poor", 1)], "study": [(1, "rich", -3)]}}
    outcomes["rich"] = {"work": [(1, "rich", 3)], "sell": [(1, "poor", 4)]}
    return rl.MDP.from_outcomes(outcomes, gamma=1, start="poor")


@pytest.mark.parametrize(("time_limit", "expected"), [(None, 7), (9, 7), (3, 3)])
def test_rollout_follows_the_policy_of_each_time(time_limit, expected):
    """Study, work twice and sell: −3 + 3 + 3 + 4. The actions of time 0 would never sell."""
    mdp = make_started_investment()
    policy = rl.solve(mdp, horizon=4).policy
    rollout = rl.rollout(mdp, policy, episodes=2, time_limit=time_limit)
    assert rollout.returns.tolist() == [expected] * 2


@pytest.mark.parametrize(
    "call",
    [
        rl.evaluate,
        lambda mdp, policy: rl.td_zero(mdp, policy, steps=10),
        lambda mdp, policy: rl.collect(rl.as_gymnasium(mdp), policy, steps=10),
    ],
)
def test_policy_is_refused_where_the_time_would_be_ignored(call):
    mdp = make_started_investment().with_gamma(0.9)
    with pytest.raises(TypeError, match="depends on the time"):
        call(mdp, rl.solve(mdp, horizon=4).policy)


def test_data_frame_has_each_action_value_at_each_time():
    frame = rl.solve(make_started_investment(), horizon=2).to_dataframe("action")
    assert frame.columns.tolist() == ["time", "state", "action", "value", "probability"]
    assert frame.to_numpy().tolist() == [
        [0, "poor", "work", 2, 1],
        [0, "poor", "study", 1, 0],
        [0, "rich", "work", 7, 1],
        [0, "rich", "sell", 5, 0],
        [1, "poor", "work", 1, 1],
        [1, "poor", "study", -3, 0],
        [1, "rich", "work", 3, 0],
        [1, "rich", "sell", 4, 1],
    ]


@pytest.mark.parametrize(("time", "expected"), [(0, [2, 7]), (1, [1, 4])])
def test_plot_shows_the_values_of_a_time(time, expected):
    ax = rl.solve(make_started_investment(), horizon=2).plot(time=time)
    assert [bar.get_width() for bar in ax.patches] == expected


@pytest.mark.parametrize(("horizon", "expected"), [(3, 3), (9, 5)])
def test_rollout_keeps_a_time_limit_below_the_horizon(horizon, expected):
    env = gymnasium.make("CliffWalking-v1", max_episode_steps=5)
    policy = rl.solve(rl.MDP.from_gymnasium(env, gamma=1), horizon=horizon).policy
    assert rl.rollout(env, policy, episodes=5).lengths.max() == expected
