"""Conversion of the columns of a log to arrays of transitions."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rlbook_lib.core import checks
from rlbook_lib.core.spaces import FiniteSpace, as_label
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.state_spaces import BoxStateSpace
from rlbook_lib.core.types import BoolArray, FloatArray, IntArray, Label
from rlbook_lib.data.cell_parsing import is_missing, is_null, parse_cell
from rlbook_lib.data.column_parsing import (
    RowError,
    convert_column,
    parse_flags,
    parse_rewards,
    take_rows,
)
from rlbook_lib.data.columns import Column
from rlbook_lib.data.distinct_cells import find_distinct_cells, list_cells
from rlbook_lib.data.label_parsing import (
    LabelMatcher,
    LogSpace,
    fold_spelling,
    list_distinct_labels,
    parse_labels,
    reject_near_duplicates,
    round_to_single_precision,
)
from rlbook_lib.data.state_kind import (
    StateKind,
    infer_state_kind,
    parse_numeric_states,
    parse_point,
)
from rlbook_lib.data.transition_arrays import TransitionArrays


class ParsedLog(NamedTuple):
    spec: EnvironmentSpec
    arrays: TransitionArrays
    is_state_kind_ambiguous: bool


def parse_log(
    columns: Mapping[str, Column],
    spec: EnvironmentSpec | None,
    state_kind: StateKind | None,
    actions: Iterable[Label] | None,
) -> ParsedLog:
    """Parse `columns` against `spec`, or infer a spec from `state_kind`, `actions` and the data."""
    row_count = len(columns["state"])
    if row_count == 0:
        raise ValueError("there are no transitions")
    R = parse_rewards(columns["reward"])
    terminated = parse_flags("terminated", columns["terminated"])
    truncated = parse_flags("truncated", columns.get("truncated", np.zeros(row_count, bool)))
    states, next_states = columns["state"], columns["next_state"]
    is_ambiguous = False

    if spec is not None:
        A = _parse_actions(columns["action"], LabelMatcher("action", spec.actions.labels))
        S, S_next = _parse_states_in_spec(spec, states, next_states, terminated)
        if spec.space is not None:
            _validate_against_space(spec.space, S, A, S_next, terminated)
    else:
        action_labels = _infer_actions(columns["action"], actions)
        A = _parse_actions(columns["action"], LabelMatcher("action", action_labels))
        next_states = _replace_end_markers(is_null, states, next_states, terminated)
        kind: str
        if state_kind is None:
            numeric_states = parse_numeric_states(states)
            kind, is_ambiguous = infer_state_kind(numeric_states)
        else:
            kind = checks.validate_choice("states", state_kind, ["labels", "vectors"])
            numeric_states = parse_numeric_states(states) if kind == "vectors" else None
        if kind == "labels":
            labels, S, S_next = _index_states(states, next_states, state_kind is not None)
            spec = EnvironmentSpec.from_finite_space(
                _build_space(labels, action_labels, S, A, S_next[~terminated], actions is not None)
            )
        else:
            S, S_next = points = _parse_points(numeric_states, states, next_states, terminated)
            low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
            spec = EnvironmentSpec.from_states(
                BoxStateSpace(low, high, as_tuples=True), action_labels
            )
    truncated[:-1] |= ~_compare_states(S_next[:-1], S[1:])
    arrays = TransitionArrays(S, A, R, S_next, terminated, truncated & ~terminated)
    return ParsedLog(spec, arrays, is_ambiguous)


def _parse_actions(column: Column, matcher: LabelMatcher) -> IntArray:
    return convert_column("action", matcher.find_index, column, np.empty(len(column), np.int64))


def _infer_actions(column: Column, actions: Iterable[Label] | None) -> tuple[Label, ...]:
    if actions is not None:
        declared = [as_label(action) for action in checks.validate_list("actions", actions)]
        parse_labels({"actions": find_distinct_cells(declared)})
        return list_distinct_labels(declared)
    labels = list_distinct_labels(*parse_labels({"action": find_distinct_cells(column)}))
    reject_near_duplicates(labels, fold_spelling, "spell it one way, or list both in actions=")
    return labels


def _parse_states_in_spec(
    spec: EnvironmentSpec, states: Column, next_states: Column, terminated: BoolArray
) -> tuple[np.ndarray, np.ndarray]:
    def convert_point(cell: Any) -> Any:
        is_text = isinstance(cell, str) or (type(cell) is tuple and str in map(type, cell))
        return spec.states.encode(
            parse_cell(cell) if is_text and isinstance(spec.states, BoxStateSpace) else cell
        )

    convert: Callable[[Any], Any] = convert_point
    if spec.space is not None:
        convert = LabelMatcher("state", spec.space.states).find_index
    S = convert_column("state", convert, states, spec.states.allocate(len(states)))
    next_states = _replace_end_markers(
        partial(_is_invalid, convert), states, next_states, terminated
    )
    return S, convert_column("next_state", convert, next_states, spec.states.allocate(len(states)))


def _replace_end_markers(
    is_marker: Callable[[Any], bool], states: Column, next_states: Column, terminated: BoolArray
) -> Column:
    """Substitute the state where a terminated row has a marker, such as 'end', as next state."""
    rows = np.flatnonzero(terminated)
    rows = rows[find_distinct_cells(take_rows(next_states, rows)).compute_row_mask(is_marker)]
    if len(rows) == 0:
        return next_states
    cells = list_cells(next_states)
    for row, state in zip(rows.tolist(), list_cells(take_rows(states, rows)), strict=True):
        cells[row] = state
    return cells


def _is_invalid(convert: Callable[[Any], Any], cell: Any) -> bool:
    try:
        convert(cell)
    except TypeError, ValueError:
        return True
    return is_missing(cell)


def _parse_points(
    numeric_states: np.ndarray | None, states: Column, next_states: Column, terminated: BoolArray
) -> FloatArray:
    """Return an array [2, row, coordinate] of the states and the next states."""
    shape = np.shape(parse_cell(states[0]))

    def convert(cell: Any) -> FloatArray:
        return parse_point(parse_cell(cell), shape)

    next_states = _replace_end_markers(
        partial(_is_invalid, convert), states, next_states, terminated
    )
    try:
        columns = [numeric_states, parse_numeric_states(next_states)]
        points = checks.validate_finite_array("states", columns)
    except ValueError:
        points = np.empty((2, len(states), int(np.prod(shape))))
        convert_column("state", convert, states, points[0])
        convert_column("next_state", convert, next_states, points[1])
    return points.reshape(2, len(states), -1)


def _index_states(
    state_cells: Column, next_cells: Column, is_declared: bool
) -> tuple[tuple[Label, ...], IntArray, IntArray]:
    """Return the distinct labels, and the index of each state and next state among them."""
    columns = {
        "state": find_distinct_cells(state_cells),
        "next_state": find_distinct_cells(next_cells),
    }
    states, next_states = parse_labels(columns)
    labels = list_distinct_labels(states + next_states)
    if not is_declared:
        reject_near_duplicates(labels, fold_spelling, "spell it one way, or pass states='labels'")
    if set(next_states) - set(states):
        reject_near_duplicates(labels, round_to_single_precision, "round both columns alike")
    indices = {label: index for index, label in enumerate(labels)}
    S, S_next = (
        np.array([indices[s] for s in parsed], np.int32)[column.indices]
        for parsed, column in zip((states, next_states), columns.values(), strict=True)
    )
    return labels, S, S_next


def _build_space(
    states: tuple[Label, ...],
    actions: tuple[Label, ...],
    S: IntArray,
    A: IntArray,
    continuing_states: IntArray,
    allows_all_actions: bool,
) -> LogSpace:
    """A state is terminal if no row starts in it and every row that enters it terminates."""
    checks.check_memory_limit("these states and actions", 8 * len(states) * len(actions))
    available = np.zeros((len(states), len(actions)), bool)
    available[S, slice(None) if allows_all_actions else A] = True
    available[np.setdiff1d(continuing_states, S)] = True
    return LogSpace(states, actions, available, ~available.any(axis=1))


def _validate_against_space(
    space: FiniteSpace, S: IntArray, A: IntArray, S_next: IntArray, terminated: BoolArray
) -> None:
    for row in np.flatnonzero(~space.available[S, A])[:1]:
        raise RowError(
            "",
            row,
            f": action {space.actions[A[row]]!r} is not available "
            f"in state {space.states[S[row]]!r}",
        )
    for row in np.flatnonzero(space.terminal[S_next] & ~terminated)[:1]:
        raise RowError(
            "",
            row,
            f" enters the terminal state {space.states[S_next[row]]!r}, "
            "but is not marked as terminated",
        )


def _compare_states(first: np.ndarray, second: np.ndarray) -> BoolArray:
    if first.dtype == object:
        return np.fromiter(map(_are_equal, first, second, strict=True), bool, len(first))
    return first == second if first.ndim == 1 else (first == second).all(axis=1)


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping):
        return first.keys() == second.keys() and all(_are_equal(first[k], second[k]) for k in first)
    return bool(as_label(first) == as_label(second))
