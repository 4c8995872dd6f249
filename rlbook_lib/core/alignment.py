"""Converting labelled data to arrays in the order of a space's states and actions."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rlbook_lib.core.spaces import FiniteSpace
from rlbook_lib.core.types import BoolArray, FloatArray, IntArray, Label

_ABSENT = -1


class Axis(NamedTuple):
    """The labels of one axis of an array. Those that `is_optional` marks may be left out."""

    kind: str
    labels: Sequence[Label]
    is_optional: BoolArray | bool = False


def is_pandas_object(value: object) -> bool:
    """pandas is optional, and none of its objects can exist before it is imported."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series | pandas.DataFrame)


def align_to_space(space: FiniteSpace, name: str, value: Any) -> Any:
    """As `align_to_axes`, for [state] or [state, action]. A terminal state may be left out."""
    return align_to_axes(_get_axes(space), name, value)


def align_to_axes(axes: Sequence[Axis | None], name: str, value: Any) -> Any:
    """Return a pandas object as an array, and any other value of the parameter `name` as it is.

    An axis that is None keeps its order, and a label that is left out has zeros.
    """
    if not is_pandas_object(value):
        return value
    array = value.to_numpy()
    for dimension, (axis, index) in enumerate(zip(axes, value.axes, strict=False)):
        if axis is not None:
            array = _take_entries(array, _match_index(axis, name, index), dimension)
    return array


def transfer_values(
    space: FiniteSpace, name: str, source: FiniteSpace, values: FloatArray
) -> FloatArray:
    """Return `values`[state] or `values`[state, action] of `source`, in the order of `space`."""
    if source is space:
        return values
    axes = zip(_get_axes(space)[: values.ndim], (source.states, source.actions), strict=False)
    for dimension, (axis, labels) in enumerate(axes):
        if tuple(labels) != tuple(axis.labels):
            values = _take_entries(values, _match_labels(axis, name, labels), dimension)
    return values


def _get_axes(space: FiniteSpace) -> tuple[Axis, Axis]:
    return Axis("state", space.states, space.terminal), Axis("action", space.actions)


def _match_index(axis: Axis, name: str, index: Any) -> IntArray:
    """An unnamed pandas index of integers may hold positions, as in `to_dataframe()`."""
    given, positions = index.tolist(), range(len(axis.labels))
    by_label = _find_sources(axis.labels, given)
    may_be_positional = index.name is None and index.dtype.kind in "iu"
    if mismatch := _describe_mismatch(axis, given, by_label):
        if may_be_positional and given == list(positions):
            return np.array(positions)
        raise ValueError(f"{name} {mismatch}")
    if may_be_positional:
        by_position = _find_sources(positions, given)
        if (by_label != by_position).any() and not _describe_mismatch(axis, given, by_position):
            raise ValueError(
                f"{name} has an unnamed index of integers, which could be the {axis.kind}s' "
                "labels or their positions. For labels, name it, as set_index and rename_axis do; "
                "for positions, pass an array"
            )
    return by_label


def _match_labels(axis: Axis, name: str, labels: Sequence[Label]) -> IntArray:
    """A `range` of labels, as a Gymnasium environment has, may stand for another's positions."""
    sources = _find_sources(axis.labels, labels)
    missing = _describe_missing_label(axis, sources)
    is_indexed = isinstance(labels, range) or isinstance(axis.labels, range)
    may_be_positional = is_indexed and len(labels) == len(sources)
    if missing and may_be_positional:
        return np.arange(len(sources))
    if missing or (may_be_positional and (sources != np.arange(len(sources)))[sources >= 0].any()):
        problem = missing or f"has its {axis.kind}s in another order, and they could be positions"
        raise ValueError(f"{name} {problem}; to match by position, pass its array v or q")
    return sources


def _find_sources(labels: Sequence[Label], given: Sequence[Label]) -> IntArray:
    """Return the index in `given` of each label, or `_ABSENT`."""
    source_by_label = {label: source for source, label in enumerate(given)}
    return np.array([source_by_label.get(label, _ABSENT) for label in labels])


def _describe_mismatch(axis: Axis, given: Sequence[Label], sources: IntArray) -> str | None:
    if len(unused := np.setdiff1d(np.arange(len(given)), sources)):
        return f"has a repeated or unknown {axis.kind}, {given[unused[0]]!r}"
    return _describe_missing_label(axis, sources)


def _describe_missing_label(axis: Axis, sources: IntArray) -> str | None:
    missing = np.flatnonzero((sources == _ABSENT) & np.logical_not(axis.is_optional))
    return f"has no value for {axis.kind} {axis.labels[missing[0]]!r}" if len(missing) else None


def _take_entries(array: Any, sources: IntArray, dimension: int) -> Any:
    entries = array.take(sources, dimension)
    np.moveaxis(entries, dimension, 0)[sources == _ABSENT] = 0
    return entries
