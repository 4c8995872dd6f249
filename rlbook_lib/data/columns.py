"""Extraction of named columns from the rows or the table of a log."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rlbook_lib.core import checks
from rlbook_lib.core.alignment import is_pandas_object
from rlbook_lib.core.checks import format_value
from rlbook_lib.core.spaces import format_labels
from rlbook_lib.data.distinct_cells import list_cells
from rlbook_lib.data.lookalikes import (
    normalise_header,
    reject_episode_lookalikes,
    reject_next_state_lookalike,
)

COLUMN_NAMES = ("state", "action", "reward", "next_state", "terminated", "truncated", "episode")
_TUPLE_COLUMN_NAMES = COLUMN_NAMES[:5]
_REQUIRED_COLUMN_NAMES = COLUMN_NAMES[:3]
_TERMINATED_ADVICE = (
    ". It must be true only where the task ended, not at a time limit. If the log has no such "
    "column, say how its episodes end: episode_end='terminated' if the task ended, "
    "episode_end='truncated' if only the recording did, or terminal=[...] to list the states that "
    "end it. If the episodes' column is not headed 'episode', also give episode=..."
)

type Column = Sequence[Any] | np.ndarray
type Row = Sequence[Any] | Mapping[str, Any]
type Headers = Mapping[str, str | list[str] | None]


@runtime_checkable
class DataFrame(Protocol):
    """The part of the pandas and Polars interfaces that the parser uses."""

    @property
    def columns(self) -> Iterable[Any]: ...

    def __getitem__(self, header: Any, /) -> Any: ...


@runtime_checkable
class _Series(Protocol):
    """A column of pandas, which is slow to iterate over."""

    @property
    def dtype(self) -> object: ...

    def tolist(self) -> list[Any]: ...


def extract_row_columns(
    rows: Iterable[Row], headers: Headers, is_end_declared: bool
) -> dict[str, Column]:
    """Transpose a sequence of tuples or mappings into columns, keyed by `COLUMN_NAMES`."""
    if isinstance(rows, Mapping | str | DataFrame):
        raise TypeError("rows must be a list of rows; for columns, use Transitions.from_table")
    records = checks.validate_list("rows", rows)
    if not records:
        raise ValueError("there are no transitions")
    if isinstance(first := records[0], Mapping):
        keys = first.keys()
        for index, row in enumerate(records):
            if not isinstance(row, (dict, Mapping)) or row.keys() != keys:
                raise ValueError(
                    f"row {index} is {format_value(row)}, but row 0 has the keys {list(first)}"
                )
        table = {key: [row[key] for row in records] for key in first}
        return extract_table_columns(table, headers, is_end_declared)
    if headers:
        raise TypeError(f"{next(iter(headers))}= names a column, so the rows must be dicts")
    row_types = {
        cls
        for cls in set(map(type, records))
        if issubclass(cls, Sized) and not issubclass(cls, str | Mapping)
    }
    for index, row in enumerate(records):
        if type(row) not in row_types or len(row) not in (5, 6):
            raise ValueError(
                f"row {index} is {format_value(row)}, but a row is (state, action, reward, "
                "next_state, terminated), optionally followed by truncated"
            )
    columns: dict[str, Column] = {
        name: [row[index] for row in records] for index, name in enumerate(_TUPLE_COLUMN_NAMES)
    }
    return columns | {"truncated": [len(row) == 6 and row[5] for row in records]}


def extract_table_columns(
    table: Mapping[str, Any] | DataFrame, headers: Headers, is_end_declared: bool
) -> dict[str, Column]:
    """Select the columns of `table`. `headers` overrides the header for a column name.

    `is_end_declared` says that the caller knows without a column `terminated` where episodes end.
    """
    if not isinstance(table, Mapping | DataFrame):
        raise TypeError(
            "table must be a dict of columns or a data frame; for rows, use from_rows, and for a "
            "file, from_rows(csv.DictReader(file))"
        )
    for name in headers:
        checks.validate_choice("a column keyword", name, COLUMN_NAMES)
    is_one_record = "episode" in headers and headers["episode"] is None
    table = _include_named_index(table)
    table_headers = list(table if isinstance(table, Mapping) else table.columns)
    used_headers: list[Any] = []

    def find_headers(header: Any) -> list[Any]:
        if header in table_headers:
            return [header]
        normalised = normalise_header(header)
        return [other for other in table_headers if normalise_header(other) == normalised]

    def get_column(name: str, header: Any) -> Column:
        if isinstance(header, list | tuple):
            components = [get_column(name, component) for component in header]
            if len(set(map(len, components))) > 1:
                raise ValueError(f"the columns {header} differ in length")
            return list(zip(*map(list_cells, components), strict=True))
        matches = find_headers(header)
        if len(matches) != 1:
            advice = f"give its header as from_table(table, {name}=...)"
            if name == "terminated":
                advice += _TERMINATED_ADVICE
            if len(table_headers) == 1:
                advice = "the log has one column, so check the delimiter and the header row"
            problem = "more than one column" if matches else "no column"
            raise ValueError(
                f"{problem} {header!r} among {format_labels(table_headers, 12)}; {advice}"
            )
        used_headers.append(matches[0])
        column = table[matches[0]]
        if isinstance(column, np.ndarray):
            return column
        return _read_series(column) if isinstance(column, _Series) else list(column)

    names = [
        name
        for name in COLUMN_NAMES
        if name in _REQUIRED_COLUMN_NAMES or name in headers or find_headers(name)
    ]
    if is_one_record:
        names.remove("episode")
    # Only a log of nothing but states, actions and rewards is plainly one continuing record.
    has_other_columns = len(table_headers) > sum(
        np.size(headers.get(name) or name) for name in _REQUIRED_COLUMN_NAMES
    )
    if "terminated" not in names and not is_end_declared and has_other_columns:
        names.append("terminated")
    if "next_state" not in names:
        reject_next_state_lookalike(table_headers)
    elif "episode" in names and "episode" not in headers and not is_end_declared:
        names.remove("episode")  # Each row is complete, so the rows keep their order.
    columns = {name: get_column(name, headers.get(name, name)) for name in names}
    if "next_state" not in names and "episode" not in names and not is_one_record:
        unused = [header for header in table_headers if header not in used_headers]
        reject_episode_lookalikes(columns, {key: get_column("episode", key) for key in unused})
    return columns


def _include_named_index(table: Any) -> Any:
    """Return a pandas data frame with the named levels of its index as columns."""
    if not is_pandas_object(table):
        return table
    levels = [name for name in table.index.names if name is not None and name not in table.columns]
    return table.reset_index(levels) if levels else table


def _read_series(series: _Series) -> Column:
    """A nullable type is not read as an array, which would turn its integers into floats."""
    is_numeric = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf"
    return np.asarray(series) if is_numeric else series.tolist()
