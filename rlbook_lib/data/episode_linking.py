"""Derivation of the columns `next_state` and `terminated` from the order of a log's rows."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from rlbook_lib.core import checks
from rlbook_lib.core.checks import format_value
from rlbook_lib.core.spaces import as_label
from rlbook_lib.core.types import BoolArray, IntArray, Label
from rlbook_lib.data.cell_parsing import is_null, parse_cell
from rlbook_lib.data.column_parsing import (
    NumberedColumns,
    RowError,
    find_blank_rows,
    parse_flags,
    take_rows,
)
from rlbook_lib.data.columns import Column
from rlbook_lib.data.distinct_cells import find_distinct_cells, list_cells
from rlbook_lib.data.label_parsing import fold_spelling, parse_labels, reject_near_duplicates

type EpisodeEnd = Literal["terminated", "truncated"]


def link_episodes(
    log: NumberedColumns, episode_end: EpisodeEnd | None, terminal: Label | Iterable[Label] | None
) -> NumberedColumns:
    """Return the transitions of `log`, each episode's in sequence, with every column present.

    A row with no action, or in a `terminal` state, only supplies the next state of the row before.
    A row whose next state is unknown is dropped, unless it terminates.
    """
    if episode_end is not None:
        checks.validate_choice("episode_end", episode_end, ["terminated", "truncated"])
    if episode_end == "terminated" and "episode" not in log.columns:
        raise ValueError(
            "episode_end='terminated' needs a column that identifies the episodes; give its "
            "header, as in episode='machine'"
        )
    with log.renumber_errors():
        episodes = _index_episodes(log.columns)
    order = np.argsort(episodes, kind="stable")
    log, is_last = log.select(order), np.diff(episodes[order], append=-1) != 0
    with log.renumber_errors():
        columns, is_kept = _link_rows(log.columns, is_last, episode_end, terminal)
    return NumberedColumns(columns, log.row_numbers).select(np.flatnonzero(is_kept))


def _index_episodes(columns: Mapping[str, Column]) -> IntArray:
    """Number the episodes in order of their first rows."""
    if "episode" not in columns:
        return np.zeros(len(columns["state"]), np.int64)
    distinct = find_distinct_cells(columns["episode"])
    (labels,) = parse_labels({"episode": distinct})
    indices = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    reject_near_duplicates(indices, fold_spelling, "spell each episode's identifier one way")
    return np.array([indices[label] for label in labels])[distinct.indices]


def _link_rows(
    columns: Mapping[str, Column],
    is_last: BoolArray,
    episode_end: EpisodeEnd | None,
    terminal: Label | Iterable[Label] | None,
) -> tuple[dict[str, Column], BoolArray]:
    """Return the completed columns, and a mask of the rows that are transitions."""
    row_count, states = len(is_last), columns["state"]
    is_final = find_blank_rows(columns["action"])
    if terminal is not None:
        terminal_keys = _get_terminal_keys(
            terminal, list_cells(states) + list_cells(columns.get("next_state", ()))
        )
        is_final |= _find_terminal_states(states, terminal_keys)
    _check_final_rows(columns, is_final)
    terminated, truncated = (_read_flags(columns, name) for name in ("terminated", "truncated"))
    # A flag, or the end of an episode, on a final row belongs to the transition into it.
    has_successor = ~is_last & ~is_final
    enters_final = has_successor & np.append(is_final[1:], False)
    if episode_end == "terminated":
        terminated |= is_last & ~truncated
    terminated[:-1] |= enters_final[:-1] & terminated[1:]

    if "next_state" in columns:
        next_states, is_known = columns["next_state"], np.ones(row_count, bool)
    else:
        is_known = enters_final | (has_successor & ~terminated & ~truncated)
        next_states = take_rows(states, np.arange(row_count) + is_known)
    if terminal is not None:
        terminated |= is_known & _find_terminal_states(next_states, terminal_keys)
    is_kept = ~is_final & (is_known | terminated)
    truncated |= is_last | ~np.append(is_kept[1:], False)
    completed = {name: columns[name] for name in ("state", "action", "reward")}
    flags = {"terminated": terminated, "truncated": truncated}
    return {**completed, "next_state": next_states, **flags}, is_kept


def _read_flags(columns: Mapping[str, Column], name: str) -> BoolArray:
    """A row with no action may leave its flags blank."""
    if name not in columns:
        return np.zeros(len(columns["state"]), bool)
    flags = list_cells(columns[name])
    has_no_action = find_distinct_cells(columns["action"]).compute_row_mask(is_null)
    for row in np.flatnonzero(has_no_action).tolist():
        if is_null(flags[row]):
            flags[row] = False
    return parse_flags(name, flags)


def _check_final_rows(columns: Mapping[str, Column], is_final: BoolArray) -> None:
    for row in np.flatnonzero(is_final).tolist():
        if not is_null(reward := columns["reward"][row]) and parse_cell(reward) != 0:
            raise RowError(
                "",
                row,
                f" has the reward {format_value(reward)}, but no action or a terminal state. "
                "Put each reward in the row of the action that earned it",
            )


def _get_key(state: Any) -> Label:
    return fold_spelling(parse_cell(state))


def _get_terminal_keys(terminal: Label | Iterable[Label], states: Iterable[Any]) -> set[Label]:
    """A string, a number or a tuple is one state; a list or a set holds several."""
    labels = list(terminal) if isinstance(terminal, list | set | frozenset | range) else [terminal]
    logged_keys = set(map(_get_key, find_distinct_cells(states).cells))
    for label in labels:
        if _get_key(label) not in logged_keys:
            raise ValueError(
                f"terminal names the state {format_value(as_label(label))}, which is not in the log"
            )
    return set(map(_get_key, labels))


def _find_terminal_states(states: Column, terminal_keys: set[Label]) -> BoolArray:
    return find_distinct_cells(states).compute_row_mask(
        lambda state: _get_key(state) in terminal_keys
    )
