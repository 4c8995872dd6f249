"""The distinct cells of a column. A log repeats few labels, so each is parsed only once."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from rlbook_lib.core.types import BoolArray, IntArray


class DistinctCells(NamedTuple):
    """Row i of the column is `cells[indices[i]]`. The cells are in order of their first rows."""

    cells: list[Any]
    indices: IntArray

    def get_first_row(self, index: int) -> int:
        return int(np.argmax(self.indices == index))

    def compute_row_mask(self, predicate: Callable[[Any], bool]) -> BoolArray:
        return np.array(list(map(predicate, self.cells)), bool)[self.indices]


def list_cells(column: Iterable[Any]) -> list[Any]:
    """Return a new list. Numbers are Python's, which hash and compare faster than NumPy's."""
    return column.tolist() if _is_numeric(column) else list(column)


def find_distinct_cells(column: Iterable[Any]) -> DistinctCells:
    """Equal cells are merged, unless some cell is unhashable."""
    if _is_numeric(column):
        values, indices = np.unique(column, return_inverse=True)
        first_rows = np.full(len(values), len(column))
        np.minimum.at(first_rows, indices, np.arange(len(column)))
        order = first_rows.argsort()
        return DistinctCells(values[order].tolist(), order.argsort()[indices])
    cells = list(column)
    try:
        index_by_cell = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        return DistinctCells(cells, np.arange(len(cells)))
    indices = np.fromiter(map(index_by_cell.__getitem__, cells), np.int64, len(cells))
    return DistinctCells(list(index_by_cell), indices)


def _is_numeric(column: Iterable[Any]) -> TypeGuard[np.ndarray]:
    return isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf"
