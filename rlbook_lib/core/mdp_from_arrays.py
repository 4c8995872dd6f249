"""Read a model from transition matrices 𝒫ᵃ, dense or sparse, and rewards."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from rlbook_lib.core import checks
from rlbook_lib.core.alignment import Axis, align_to_axes, is_pandas_object
from rlbook_lib.core.checks import format_value
from rlbook_lib.core.mdp_from_outcomes import list_labels
from rlbook_lib.core.outcomes import OutcomeTable, check_size, compute_offsets, concatenate_ranges
from rlbook_lib.core.spaces import LabelIndex
from rlbook_lib.core.types import BoolArray, FloatArray, IntArray, Label


@runtime_checkable
class SparseMatrix(Protocol):
    """A SciPy sparse matrix or array, recognised without importing SciPy."""

    def tocsr(self) -> Any: ...


type MatrixLike = ArrayLike | SparseMatrix
type MatricesLike = MatrixLike | Sequence[MatrixLike]


class _SparseRows(NamedTuple):
    """The non-zero entries of a matrix, row by row."""

    counts: IntArray
    column: IntArray
    value: FloatArray


def read_arrays(
    P: MatricesLike,
    R: MatricesLike,
    states: Iterable[Label] | None,
    actions: Iterable[Label] | None,
    terminal: Label | Iterable[Label] | None,
    available: ArrayLike | None,
) -> tuple[Sequence[Label], Sequence[Label], OutcomeTable]:
    """Return the states, the actions and the outcome table. See `MDP.from_arrays`."""
    matrices = _validate_transition_matrices(P)
    shape = n_states, n_actions = matrices[0].shape[0], len(matrices)
    check_size(n_states * n_actions, "state–action pairs")
    entry_count = sum(m.nnz if _is_sparse(m) else np.count_nonzero(m) for m in matrices)
    checks.check_memory_limit("this model", 24 * entry_count + 48 * n_states * n_actions)
    states, actions = (
        _validate_label_count(states, n_states, "states"),
        _validate_label_count(actions, n_actions, "actions"),
    )
    # Without labels of the model's own, a data frame is read by position.
    state_axis, action_axis = (
        None if isinstance(labels, range) else Axis(kind, labels)
        for kind, labels in (("state", states), ("action", actions))
    )
    matrix_axes, pair_axes = (state_axis, state_axis), (state_axis, action_axis)
    for a, matrix in enumerate(cast("Sequence[MatrixLike]", P)):
        if is_pandas_object(matrix):
            matrices[a] = _validate_numeric(align_to_axes(matrix_axes, f"P[{a}]", matrix), "P")
    if isinstance(R, list | tuple) and R and is_pandas_object(R[0]) and np.ndim(R[0]) == 2:
        R = [align_to_axes(matrix_axes, f"R[{a}]", matrix) for a, matrix in enumerate(R)]
    reward = _validate_rewards(align_to_axes(pair_axes, "R", R), n_states, n_actions)
    available = align_to_axes(pair_axes, "available", available)

    is_available = (
        np.ones(shape, dtype=bool) if available is None else np.array(available, dtype=bool)
    )
    if is_available.shape != shape:
        raise ValueError(f"available must have the shape {shape}, not {is_available.shape}")
    if isinstance(reward, np.ndarray):
        is_available &= reward != -np.inf
    is_terminal = _build_terminal_mask(terminal, states)
    has_no_action = ~is_available.any(axis=1) & ~is_terminal
    if has_no_action.any():
        raise ValueError(
            f"state {states[int(has_no_action.argmax())]!r} has no available action; "
            "if episodes terminate there, list it in terminal="
        )
    is_available[is_terminal] = False

    rows = [_extract_rows(matrix, is_available[:, a]) for a, matrix in enumerate(matrices)]
    counts = np.stack([row.counts for row in rows], axis=1)
    if (has_no_outcome := is_available & (counts == 0)).any():
        s, a = np.argwhere(has_no_outcome)[0]
        raise ValueError(
            f"state {states[s]!r}, action {actions[a]!r} has probabilities that sum to 0, not 1; "
            "list the state in terminal=, or exclude the action with available="
        )
    first = compute_offsets(counts)
    successor = _interleave_actions([row.column for row in rows], counts, first, np.int32)
    probability = _interleave_actions([row.value for row in rows], counts, first, np.float64)
    if isinstance(reward, np.ndarray):
        reward = np.where(is_available, reward, 0.0)
    else:
        rewards_by_action = [
            _gather_entries(matrix, row) for matrix, row in zip(reward, rows, strict=True)
        ]
        reward = _interleave_actions(rewards_by_action, counts, first, np.float64)
    return states, actions, OutcomeTable(first, successor, probability, reward)


def _is_sparse(matrix: object) -> bool:
    return issubclass(type(matrix), SparseMatrix)  # Cached by type, unlike isinstance.


def _validate_numeric(values: Any, name: str) -> Any:
    try:
        array = values if _is_sparse(values) else np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except TypeError, ValueError:
        raise ValueError(f"{name} must be an array of numbers with rows of one length") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _validate_transition_matrices(P: MatricesLike) -> list[Any]:
    if _is_sparse(P) or not isinstance(P, (list, tuple, np.ndarray)) or len(P) == 0:
        raise TypeError("P must be a list with one states × states matrix for each action")
    matrices = [_validate_numeric(matrix, f"P[{a}]") for a, matrix in enumerate(P)]
    for a, matrix in enumerate(matrices):
        shape = matrix.shape
        if len(shape) != 2 or shape[0] != shape[1] or shape != matrices[0].shape or not shape[0]:
            raise ValueError(
                f"P[{a}] has the shape {shape}; P is indexed [action][state, next state], so "
                "each of its matrices must be square, and all of one size"
            )
    return matrices


def _validate_rewards(R: MatricesLike, n_states: int, n_actions: int) -> Any:
    """Return an array [state, action], or one matrix [state, next state] for each action."""
    if isinstance(R, (list, tuple)) and any(issubclass(t, SparseMatrix) for t in set(map(type, R))):
        if [np.shape(matrix) for matrix in R] != [(n_states, n_states)] * n_actions:
            raise ValueError(f"R must hold {n_actions} matrices of {n_states} × {n_states}, like P")
        return [_validate_numeric(matrix, "R") for matrix in R]
    reward = _validate_numeric(R, "R")
    if reward.shape == (n_states, n_actions):
        return reward.toarray() if _is_sparse(reward) else reward
    if reward.shape == (n_states,):
        return reward[:, np.newaxis]
    if reward.shape == (n_actions, n_states, n_states):
        return list(reward)
    raise ValueError(
        f"R has the shape {reward.shape}, but with {n_states} states and {n_actions} actions it "
        f"must be {(n_states, n_actions)} for R[s, a], {(n_states,)} for R[s] or "
        f"{(n_actions, n_states, n_states)} for R[a][s, s′]"
    )


def _validate_label_count(labels: Iterable[Label] | None, count: int, name: str) -> Sequence[Label]:
    if labels is None:
        return range(count)
    labels = list(labels) if isinstance(labels, str) else checks.validate_list(name, labels)
    if len(labels) != count:
        raise ValueError(f"{name} has {len(labels)} labels, but P has {count} {name}")
    return labels


def _build_terminal_mask(
    terminal: Label | Iterable[Label] | None, states: Sequence[Label]
) -> BoolArray:
    """Convert a list of terminal states, or one Boolean for each state, to a mask."""
    labels = list_labels(terminal, states)
    if len(labels) == len(states) and all(isinstance(flag, (bool, np.bool_)) for flag in labels):
        return np.array(labels)
    mask = np.zeros(len(states), dtype=bool)
    state_lookup = LabelIndex("state", states)
    for label in labels:
        if isinstance(label, bool | np.bool_):
            raise ValueError(f"terminal has {len(labels)} Booleans for {len(states)} states")
        try:
            mask[state_lookup.index(label)] = True
        except ValueError:
            raise ValueError(
                f"terminal lists {format_value(label)}, which is not a state"
            ) from None
    return mask


def _extract_rows(matrix: Any, row_mask: BoolArray) -> _SparseRows:
    if not _is_sparse(matrix):
        is_selected = (matrix != 0) & row_mask[:, np.newaxis]
        column = np.broadcast_to(np.arange(len(matrix), dtype=np.int32), matrix.shape)
        return _SparseRows(is_selected.sum(axis=1), column[is_selected], matrix[is_selected])
    matrix = matrix.tocsr()
    column, value = matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz]
    if column.size and not 0 <= column.min() <= column.max() < matrix.shape[1]:
        raise ValueError(f"a matrix of P has column indices outside 0 … {matrix.shape[1] - 1}")
    counts = np.diff(matrix.indptr)
    if row_mask.all():
        return _SparseRows(counts, column, value)
    entry_mask = np.repeat(row_mask, counts)
    return _SparseRows(counts * row_mask, column[entry_mask], value[entry_mask])


def _gather_entries(matrix: Any, rows: _SparseRows) -> np.ndarray:
    """Return the entries of `matrix` at the indices of `rows`."""
    if rows.column.size == 0:
        return np.empty(0)
    matrix = matrix.tocsr() if _is_sparse(matrix) else matrix
    row = np.repeat(np.arange(rows.counts.size), rows.counts)
    return np.asarray(matrix[row, rows.column]).ravel()


def _interleave_actions(
    parts: list[np.ndarray], counts: IntArray, first: IntArray, dtype: type
) -> np.ndarray:
    """Merge one array for each action into the order of the pairs."""
    n_actions = counts.shape[1]
    merged: np.ndarray = np.empty(first[-1], dtype=dtype)
    max_count = counts.max()
    non_empty_count = np.count_nonzero(counts[:, 0])
    has_equal_counts = (
        first[-1] == non_empty_count * n_actions * max_count and (counts == counts[:, :1]).all()
    )
    for a, part in enumerate(parts):
        if has_equal_counts and max_count:
            merged.reshape(non_empty_count, n_actions, -1)[:, a] = part.reshape(non_empty_count, -1)
        else:
            merged[concatenate_ranges(first[a:-1:n_actions], counts[:, a])] = part
    return merged
