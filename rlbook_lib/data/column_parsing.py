"""Conversion of whole columns of a log, with errors that name the row in the user's table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from rlbook_lib.core import checks
from rlbook_lib.core.types import BoolArray, FloatArray, IntArray
from rlbook_lib.data.cell_parsing import is_null, parse_cell, parse_flag, parse_reward
from rlbook_lib.data.columns import Column
from rlbook_lib.data.distinct_cells import find_distinct_cells


class RowError(ValueError):
    """Its arguments are (text before, row index, text after)."""

    def __str__(self) -> str:
        return "{}row {}{}".format(*self.args)


class NumberedColumns(NamedTuple):
    """Columns of equal length, with the index that each row had in the user's table."""

    columns: Mapping[str, Column]
    row_numbers: IntArray

    def select(self, rows: IntArray) -> NumberedColumns:
        columns = {name: take_rows(column, rows) for name, column in self.columns.items()}
        return NumberedColumns(columns, self.row_numbers[rows])

    @contextmanager
    def renumber_errors(self) -> Iterator[None]:
        """Turn a `RowError` about these columns into a ValueError about the user's table."""
        try:
            yield
        except RowError as error:
            prefix, row, suffix = error.args
            raise ValueError(str(RowError(prefix, self.row_numbers[row], suffix))) from None


def number_rows(columns: Mapping[str, Column]) -> NumberedColumns:
    """Check the lengths, and drop the empty rows that spreadsheets write around records."""
    row_count = len(columns["state"])
    for name, column in columns.items():
        if len(column) != row_count:
            raise ValueError(
                f"there are {row_count:,} states, but {len(column):,} entries of {name}"
            )
    others = [columns[name] for name in ("state", "reward", "next_state") if name in columns]
    is_used = ~find_blank_rows(columns["action"])
    for row in np.flatnonzero(~is_used).tolist():
        is_used[row] = not all(is_null(column[row]) for column in others)
    if not is_used.any():
        raise ValueError("there are no transitions")
    log = NumberedColumns(columns, np.arange(row_count))
    return log if is_used.all() else log.select(np.flatnonzero(is_used))


def find_blank_rows(column: Column) -> BoolArray:
    return find_distinct_cells(column).compute_row_mask(lambda cell: parse_cell(cell) is None)


def take_rows(column: Column, rows: IntArray) -> Column:
    return column[rows] if isinstance(column, np.ndarray) else [column[i] for i in rows.tolist()]


def convert_column(
    name: str, convert: Callable[[Any], Any], column: Iterable[Any], out: np.ndarray
) -> np.ndarray:
    """Fill `out`, calling `convert` once for each distinct cell."""
    distinct = find_distinct_cells(column)
    for index, cell in enumerate(distinct.cells):
        try:
            out[index] = convert(cell)
        except (TypeError, ValueError) as error:
            raise RowError(f"the {name} in ", distinct.get_first_row(index), f": {error}") from None
    if len(distinct.cells) < len(out):
        out[:] = out[distinct.indices]
    return out


def parse_rewards(column: Column) -> FloatArray:
    try:
        return checks.validate_finite_array("reward", column).reshape(len(column))
    except ValueError:
        return convert_column("reward", parse_reward, column, np.empty(len(column)))


def parse_flags(name: str, column: Column) -> BoolArray:
    if isinstance(column, np.ndarray) and column.dtype == bool and column.ndim == 1:
        return column.copy()
    return convert_column(f"flag {name}", parse_flag, column, np.empty(len(column), bool))
