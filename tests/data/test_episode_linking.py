"""Logs that lack the columns next_state or terminated."""

import numpy as np
import pandas as pd
import pytest

import rlbook_lib as rl

INTERLEAVED = {
    "Episode": ["x", "y", "x", "y", "x"],
    "state": ["a", "b", "b", "a", "a"],
    "action": ["go"] * 5,
    "reward": [1, 2, 3, 4, 5],
}


def list_steps(data):
    return [
        (step.state, step.reward, None if step.terminated else step.next_state) for step in data
    ]


def test_last_row_of_each_episode_terminates():
    data = rl.Transitions.from_table(INTERLEAVED, episode_end="terminated")
    expected = [("a", 1, "b"), ("b", 3, "a"), ("a", 5, None), ("b", 2, "a"), ("a", 4, None)]
    assert list_steps(data) == expected
    assert data.returns.tolist() == [9, 6]


def test_truncated_flag_overrides_episode_end():
    table = {"episode": [1, 2], "state": "aa", "action": "gg", "reward": [1, 2], "next_state": "bb"}
    data = rl.Transitions.from_table(table | {"truncated": [True, False]}, episode_end="terminated")
    assert list_steps(data) == [("a", 1, "b"), ("a", 2, None)]


def test_truncated_episode_loses_only_its_last_row():
    data = rl.Transitions.from_table(INTERLEAVED, episode_end="truncated")
    assert list_steps(data) == [("a", 1, "b"), ("b", 3, "a"), ("b", 2, "a")]
    assert data.arrays.truncated.tolist() == [False, True, True]


def test_episodes_are_not_joined_where_their_states_match():
    table = {"episode": [1, 2], "state": "aa", "action": "gg", "reward": [1, 1], "next_state": "aa"}
    data = rl.Transitions.from_table(table, episode_end="truncated")
    assert data.arrays.truncated.tolist() == [True, True]


def test_states_actions_and_rewards_alone_are_one_continuing_record():
    data = rl.Transitions.from_table({"state": "aba", "action": "ggg", "reward": [1, 2, 3]})
    assert list_steps(data) == [("a", 1, "b"), ("b", 2, "a")]


@pytest.mark.parametrize("options", [{"terminal": "Failed "}, {"episode_end": "terminated"}])
def test_row_with_no_action_supplies_the_final_state(options):
    rows = [
        {"unit": "7", "state": "new", "action": "run", "reward": "5"},
        {"unit": "", "state": "", "action": "", "reward": ""},
        {"unit": " 7.0", "state": "failed", "action": "", "reward": ""},
    ]
    data = rl.Transitions.from_rows(rows, episode="unit", **options)
    assert list(data) == [("new", "run", 5, "failed", True, False)]


def test_terminated_column_separates_episodes_of_states_in_time_order():
    table = {"state": "abab", "action": "gggg", "reward": [1, 2, 3, 4], "terminated": [0, 1, 0, 0]}
    expected = [("a", 1, "b"), ("b", 2, None), ("a", 3, "b")]
    assert list_steps(rl.Transitions.from_table(table)) == expected


@pytest.mark.parametrize("seed", range(3))
def test_derived_columns_equal_the_collected_ones(seed):
    data = rl.collect(rl.worlds.random_walk(), "uniform", episodes=20, seed=seed, compiled=False)
    frame = data.to_dataframe()
    frame["episode"] = np.repeat(np.arange(20), data.lengths)
    # Sorting by time within the episode interleaves the episodes.
    frame = frame.iloc[np.argsort(frame.groupby("episode").cumcount().to_numpy(), kind="stable")]
    frame = frame.drop(columns=["next_state", "terminated", "truncated"])
    parsed = rl.Transitions.from_table(frame, episode_end="terminated")
    assert list_steps(parsed) == list_steps(data)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {}, "episode_end='terminated' if the task ended"),
        ({}, {"episode_end": "done"}, "episode_end must be"),
        ({}, {"terminal": ["c"]}, "'c', which is not in the log"),
        ({}, {"terminal": ["b"]}, "row 2 has the reward 3"),
        ({"reward": [1, "?", 3, 4, 5]}, {"episode_end": "terminated"}, "reward in row 1"),
        ({"Episode": ["x", None, "x", "y", "x"]}, {"terminal": []}, "episode in row 1"),
        ({"Episode": ["x", "X", "x", "y", "x"]}, {"terminal": []}, "both 'x' and 'X'"),
        ({"next obs": "babab"}, {"terminal": []}, "next_state='next obs'"),
    ],
)
def test_ambiguous_or_invalid_log_is_rejected(changes, options, message):
    with pytest.raises(ValueError, match=message):
        rl.Transitions.from_table(INTERLEAVED | changes, **options)


def test_unidentified_episodes_cannot_be_declared_terminated():
    frame = pd.DataFrame(INTERLEAVED).rename(columns={"Episode": "machine"})
    with pytest.raises(ValueError, match="episode='machine'"):
        rl.Transitions.from_table(frame, episode_end="terminated")


@pytest.mark.parametrize("header", ["machine", "episode_id"])
def test_undeclared_column_that_could_distinguish_episodes_is_ambiguous(header):
    table = {header if name == "Episode" else name: cells for name, cells in INTERLEAVED.items()}
    with pytest.raises(ValueError, match=f"repeat in '{header}'.*episode=None"):
        rl.Transitions.from_table(table, episode_end="truncated")
    data = rl.Transitions.from_table(table, episode_end="truncated", episode=None)
    assert list_steps(data) == [("a", 1, "b"), ("b", 2, "b"), ("b", 3, "a"), ("a", 4, "a")]


@pytest.mark.parametrize("blank", ["", " ", None, np.nan])
def test_constant_or_unique_column_cannot_distinguish_episodes(blank):
    table = {"site": "zzz", "date": "123", "state": "aba", "action": "ggg", "reward": [1, 2, 3]}
    table = {name: [*cells, blank, blank] for name, cells in table.items()}
    data = rl.Transitions.from_table(table, episode_end="truncated")
    assert list_steps(data) == [("a", 1, "b"), ("b", 2, "a")]


@pytest.mark.parametrize("column", [[0, 1, 2, 0, 1], list("xxxyy"), list("xxxxx")])
def test_column_that_agrees_with_the_flags_needs_no_declaration(column):
    table = {"state": "abcab", "action": "ggggg", "reward": [1, 2, 3, 4, 5], "other": column}
    data = rl.Transitions.from_table(table | {"terminated": [0, 0, 1, 0, 1]})
    assert data.returns.tolist() == [6, 9]


def test_identifier_on_first_rows_only_is_ambiguous():
    table = {"machine": ["x", "", "", "y", ""], "state": "abcab", "action": "ggggg"}
    with pytest.raises(ValueError, match="repeat in 'machine'"):
        rl.Transitions.from_table(table | {"reward": [1] * 5}, episode_end="truncated")


def test_named_index_counts_as_a_column():
    frame = pd.DataFrame(INTERLEAVED).set_index("Episode")
    data = rl.Transitions.from_table(frame, episode_end="truncated")
    assert list_steps(data) == [("a", 1, "b"), ("b", 3, "a"), ("b", 2, "a")]
    with pytest.raises(ValueError, match="repeat in 'machine'"):
        rl.Transitions.from_table(frame.rename_axis("machine"), episode_end="truncated")
