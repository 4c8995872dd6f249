"""Labelled data are read by their labels. Arrays in the order of the states are the reference."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rlbook_lib as rl

FARES = {100: 0.7, 180: 0.35}
SALES = {
    seats: {fare: [(p, seats - 1, fare), (1 - p, seats, 0)] for fare, p in FARES.items()}
    for seats in (1, 2, 3)
}
FLIGHT = rl.MDP.from_outcomes(SALES, gamma=1, terminal=0, start=3)
VECTOR, TABLE = np.array([2.0, 5, 9, 0]), np.array([[0.9, 0.1], [0.3, 0.7], [0, 1], [0, 0]])


def measure_error(**arguments):
    result = rl.td_zero(FLIGHT, "uniform", episodes=3, compiled=False)
    return rl.rms_error(**arguments)(result)[0]


def learn_weights(learner, *arguments, initial):
    return learner(FLIGHT, *arguments, initial=initial, episodes=1, compiled=False).w


@pytest.mark.parametrize(
    "compute",
    [
        lambda v: rl.solve(FLIGHT, horizon=3, terminal_values=v).v,
        lambda v: rl.action_values(FLIGHT, v),
        lambda v: rl.LinearProblem(FLIGHT, "uniform", np.ones(4), weights=v).mu,
        lambda v: measure_error(exact=v),
        lambda v: measure_error(exact=v, weights=v),
        lambda v: learn_weights(rl.td_zero, "uniform", initial=v),
    ],
)
def test_series_is_read_by_state(compute):
    assert list(FLIGHT.states) == [1, 2, 3, 0]
    for values in {3: 9, 0: 0, 2: 5, 1: 2}, {3: 9, 2: 5, 1: 2}:
        assert_array_equal(compute(pd.Series(values).rename_axis("state")), compute(VECTOR))


@pytest.mark.parametrize(
    "compute",
    [
        lambda table: rl.Policy(FLIGHT, table).probabilities,
        lambda table: rl.backup_q(FLIGHT, table),
        lambda table: rl.policy_gradient(FLIGHT, table).gradient,
        lambda table: learn_weights(rl.q_learning, initial=table),
    ],
)
def test_data_frame_is_read_by_state_and_action(compute):
    frame = pd.DataFrame(TABLE, index=FLIGHT.states, columns=FLIGHT.actions)
    assert_array_equal(compute(frame.rename_axis("state").iloc[::-1, ::-1]), compute(TABLE))


@pytest.mark.parametrize("mdp", [rl.worlds.two_state_game(), rl.worlds.gambler()])
def test_default_index_is_positional_where_it_cannot_mean_another_order(mdp):
    solution = rl.solve(mdp)
    assert rl.backup_v(mdp, solution.to_dataframe()["value"]) == pytest.approx(solution.v)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ([0, 1, 2, 3], "labels or their positions"),
        ([3, 2, 1, 0], "labels or their positions"),
        ([1, 2, 3, 3], "repeated or unknown state, 3"),
        ([1, 3], "no value for state 2"),
        ([1, 2, 3, 7], "repeated or unknown state, 7"),
    ],
)
def test_unusable_index_is_named(index, message):
    with pytest.raises(ValueError, match=message):
        rl.solve(FLIGHT, horizon=3, terminal_values=pd.Series(0.0, index))


def build_reordered_flight():
    outcomes = {seats: dict(reversed(SALES[seats].items())) for seats in (3, 1, 2)}
    return rl.MDP.from_outcomes(outcomes, gamma=1, terminal=0, start=3)


def test_result_of_a_reordered_model_is_read_by_label():
    """With no deadline, every seat sells at the higher fare."""
    other = rl.solve(build_reordered_flight())
    assert other.v == pytest.approx([540, 180, 360, 0])
    assert rl.backup_v(FLIGHT, other) == pytest.approx([180, 360, 540, 0])
    assert rl.backup_q(FLIGHT, other) == pytest.approx(rl.solve(FLIGHT).q)
    assert rl.rms_error(other)(rl.solve(FLIGHT))[0] == pytest.approx(0, abs=1e-9)


def test_weights_follow_the_states_of_the_exact_result():
    exact, learned = rl.solve(build_reordered_flight()), rl.evaluate(FLIGHT, lambda seats: 100)
    assert rl.rms_error(exact, weights=[1, 0, 0, 0])(learned)[0] == pytest.approx(540 - 300)


def test_numbered_states_are_positions_unless_that_is_ambiguous():
    def learn_by_index(mdp):
        return rl.q_learning(rl.as_gymnasium(mdp), gamma=0.9, steps=50, compiled=False)

    game = rl.worlds.two_state_game()
    learned = learn_by_index(game)
    assert_array_equal(rl.backup_v(game, learned), rl.backup_v(game, learned.v))
    with pytest.raises(ValueError, match="another order, and they could be positions"):
        rl.backup_v(FLIGHT, learn_by_index(FLIGHT))


def test_result_of_a_model_with_other_states_is_refused():
    other = rl.MDP.from_outcomes({s: {"go": [(1, "end", 1)]} for s in "abc"}, 1, terminal="end")
    with pytest.raises(ValueError, match="v has no value for state 1"):
        rl.backup_v(FLIGHT, rl.solve(other))


def test_from_arrays_reads_data_frames_by_label():
    labels = {"states": ["a", "b"], "actions": ["x", "y"]}
    P, R = np.array([[[0.9, 0.1], [0.3, 0.7]], np.eye(2)]), np.array([[1.0, 2], [3, 4]])
    available, outcome_rewards = np.array([[True, False], [True, True]]), 10 * P

    def reverse(table, columns="states"):
        return pd.DataFrame(table, labels["states"], labels[columns]).iloc[::-1, ::-1]

    for rewards, frames in [
        (R, reverse(R, "actions")),
        (outcome_rewards, list(map(reverse, outcome_rewards))),
    ]:
        expected = rl.MDP.from_arrays(P, rewards, 0.9, available=available, **labels)
        actual = rl.MDP.from_arrays(
            list(map(reverse, P)), frames, 0.9, available=reverse(available, "actions"), **labels
        )
        assert_array_equal(rl.solve(actual).q, rl.solve(expected).q)
