"""Columns that make it unsafe to take each row's next state from the row after it."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rlbook_lib.core.spaces import format_labels
from rlbook_lib.core.types import BoolArray, IntArray
from rlbook_lib.data.cell_parsing import is_null, parse_flag
from rlbook_lib.data.distinct_cells import find_distinct_cells

_NEXT_STATE_PATTERN = re.compile(r"next|^new|successor|^(s|state|obs)(2|prime)$")


def normalise_header(header: object) -> str:
    """Keep letters and digits, so that 'Next state', 'nextState' and '# next_state' match."""
    return "".join(filter(str.isalnum, str(header).casefold()))


def reject_next_state_lookalike(table_headers: Iterable[Any]) -> None:
    """Reading such a log by row order would be wrong if its rows are shuffled."""
    for header in table_headers:
        if _NEXT_STATE_PATTERN.search(normalise_header(header)):
            raise ValueError(
                f"no column 'next_state', but there is one headed {header!r}. If it holds the next "
                f"state, give from_table(table, next_state={header!r}); if not, drop that column"
            )


def reject_episode_lookalikes(columns: Mapping[str, Any], unused: Mapping[Any, Any]) -> None:
    """Reading the rows in order would join the episodes that an `unused` column distinguishes."""
    row_count = len(columns["state"])
    if not unused or any(len(column) != row_count for column in columns.values()):
        return  # The parser reports unequal lengths.
    is_filled = ~find_distinct_cells(columns["state"]).compute_row_mask(is_null)
    is_end = np.zeros(row_count, bool)
    for name in columns.keys() & {"terminated", "truncated"}:
        is_end |= find_distinct_cells(columns[name]).compute_row_mask(_is_true)
    is_start = np.roll(is_end[is_filled], 1)
    is_start[:1] = True
    headers = [
        header
        for header, column in unused.items()
        if len(column) == row_count
        and _may_identify_episodes(find_distinct_cells(column).indices[is_filled], is_start)
    ]
    if headers:
        raise ValueError(
            "the log has no column 'next_state' or 'episode', and values repeat in "
            f"{format_labels(headers, 12)}. If one of these identifies each row's episode, not its "
            f"step, name it, as in episode={headers[0]!r}; if each row follows the one before it, "
            "give episode=None"
        )


def _may_identify_episodes(codes: IntArray, is_start: BoolArray) -> bool:
    """Return False if `codes` are unique, change only at a start, or count from each start."""
    if len(np.unique(codes)) == len(codes) or is_start[1:][np.diff(codes) != 0].all():
        return False
    rows = np.arange(len(codes))
    steps = rows - np.maximum.accumulate(np.where(is_start, rows, 0))
    return not np.array_equal(np.unique(codes, return_inverse=True)[1], steps)


def _is_true(cell: Any) -> bool:
    with contextlib.suppress(ValueError):  # The parser reports it, with its row.
        return parse_flag(cell)
    return False
