"""A dataset of transitions, collected from an environment or parsed from a log."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from rlbook_lib.core import checks
from rlbook_lib.core.dataframes import LabelColumn, build_dataframe
from rlbook_lib.core.external_types import PandasDataFrame
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.tables import TableDisplayMixin, TextTable, format_cell, format_count
from rlbook_lib.core.types import FloatArray, IntArray, Label, State
from rlbook_lib.data.column_parsing import number_rows
from rlbook_lib.data.columns import (
    Column,
    DataFrame,
    Row,
    extract_row_columns,
    extract_table_columns,
)
from rlbook_lib.data.episode_linking import EpisodeEnd, link_episodes
from rlbook_lib.data.log_parsing import parse_log
from rlbook_lib.data.state_kind import StateKind
from rlbook_lib.data.transition_arrays import TransitionArrays
from rlbook_lib.environments.adapters import EnvironmentLike, build_task
from rlbook_lib.policies.builder import ValidatedPolicy

_MAX_DISPLAYED_COORDINATES = 6


class Transition(NamedTuple):
    """One step, with the environment's own state and action labels."""

    state: Label
    action: Label
    reward: float
    next_state: Label
    terminated: bool
    truncated: bool


@dataclass(frozen=True, repr=False, eq=False)
class Transitions(TableDisplayMixin):
    """A sequence of transitions, from `rl.collect`, `from_rows` or `from_table`.

    `data[t]` is one transition, with its labels, and `data[:n]` is a dataset of the first n.

    Attributes
    ----------
    spec : EnvironmentSpec
        The states and actions.
    arrays : TransitionArrays
        The transitions as arrays, in which actions and finite states are indices.
    gamma : float or None
        The discount factor, if it is known.
    policy : policy or None
        The behaviour policy of collected data. It is None for a log.
    is_state_kind_ambiguous : bool
        Whether the states of a log could be either labels or vectors. If so, a batch method needs
        `features=`, because it cannot choose between a table and tile coding.
    """

    spec: EnvironmentSpec
    arrays: TransitionArrays
    gamma: float | None = None
    policy: ValidatedPolicy | None = None
    is_state_kind_ambiguous: bool = False

    @staticmethod
    def from_rows(
        rows: Iterable[Row],
        *,
        gamma: float | None = None,
        world: EnvironmentLike | None = None,
        states: StateKind | None = None,
        actions: Iterable[Label] | None = None,
        episode_end: EpisodeEnd | None = None,
        terminal: Label | Iterable[Label] | None = None,
        **headers: str | list[str] | None,
    ) -> Transitions:
        """Parse a log with one transition in each row.

        A cell means the same whatever its type: 1, 1.0, '1' and ' 1.0' are one label, and
        '(0, 1)' is a tuple. Rows may come in any order: a row that the next one does not continue
        is marked as truncated.

        Parameters
        ----------
        rows : iterable of tuples or dicts
            Each is (state, action, reward, next_state, terminated), optionally followed by
            truncated, or a dict with those keys, as from `csv.DictReader`. `terminated` means that
            the task ended, and `next_state` may then be blank. `truncated` means that only the
            recording ended.
        gamma : float, optional
            The discount factor.
        world : environment, optional
            Supplies the states, the actions and the default `gamma`.
        states : {"labels", "vectors"}, optional
            Whether states are discrete, or points in a continuous space. By default, integers and
            states that all recur are labels, and many fractional states that rarely recur are
            vectors. In any other case a batch method asks for this argument or for `features=`.
        actions : iterable, optional
            All the actions. By default, a discrete state has the actions that were logged in it.
        episode_end, terminal, **headers
            For rows that are dicts, as in `from_table`.

        Returns
        -------
        Transitions

        Raises
        ------
        ValueError
            If a cell is invalid, or if two labels may be two spellings of one.
        """
        columns = extract_row_columns(
            rows, headers, episode_end is not None or terminal is not None
        )
        return _build_transitions(columns, gamma, world, states, actions, episode_end, terminal)

    @staticmethod
    def from_table(
        table: Mapping[str, Iterable[Any]] | DataFrame,
        *,
        gamma: float | None = None,
        world: EnvironmentLike | None = None,
        states: StateKind | None = None,
        actions: Iterable[Label] | None = None,
        episode_end: EpisodeEnd | None = None,
        terminal: Label | Iterable[Label] | None = None,
        **headers: str | list[str] | None,
    ) -> Transitions:
        """Parse a log that is held as columns.

        Without a column `next_state`, the rows of each episode must be in time order, and the next
        row supplies it. An episode's last row then counts only if it terminates; it may also hold
        just the final state, with no action. Rows of different episodes may be interleaved.

        Parameters
        ----------
        table : dict of columns, or data frame
            Has the columns state, action and reward, and optionally next_state, terminated,
            truncated and episode. A log of only the first three is one continuing record.
        gamma, world, states, actions
            As in `from_rows`.
        episode_end : {"terminated", "truncated"}, optional
            For a log with no column `terminated`: whether the task ended with each episode's last
            row, or only the recording did.
        terminal : state or list of states, optional
            For a log with no column `terminated`: the states that end the task.
        **headers : str or list of str
            Other column headers, such as `reward="profit"`. A state may span several columns:
            `state=["x", "v"], next_state=["x2", "v2"]`. `episode=None` says that no column
            distinguishes episodes.

        Returns
        -------
        Transitions

        Raises
        ------
        ValueError
            If a column is missing, and as in `from_rows`.
        """
        columns = extract_table_columns(
            table, headers, episode_end is not None or terminal is not None
        )
        return _build_transitions(columns, gamma, world, states, actions, episode_end, terminal)

    def __len__(self) -> int:
        return len(self.arrays.R)

    @overload
    def __getitem__(self, index: slice) -> Transitions: ...

    @overload
    def __getitem__(self, index: int) -> Transition: ...

    def __getitem__(self, index: int | slice) -> Transition | Transitions:
        if isinstance(index, slice):
            if index.step not in (None, 1) or not len(self.arrays.R[index]):
                raise ValueError(f"{index} must select one or more consecutive steps")
            return replace(
                self, arrays=TransitionArrays._make(column[index] for column in self.arrays)
            )
        state, action, reward, next_state, *flags = (column[index] for column in self.arrays)
        action = self.spec.actions.labels[action]
        state, next_state = self._get_state_label(state), self._get_state_label(next_state)
        return Transition(state, action, float(reward), next_state, *map(bool, flags))

    def __iter__(self) -> Iterator[Transition]:
        return (self[t] for t in range(len(self)))

    def __deepcopy__(self, memo: dict[int, object]) -> Transitions:
        """The data are immutable, so the runs of an experiment share one instance."""
        return self

    @property
    def is_log(self) -> bool:
        """Whether the data were parsed from a log, so that why a record stops is unknown."""
        return self.policy is None

    @cached_property
    def ends(self) -> IntArray:
        """The index after the last row of each episode.

        An episode ends by termination or, in collected data, at the time limit. A record of a log
        that stops without terminating is not an episode.
        """
        return self._record_ends[self._is_episode]

    @property
    def episodes(self) -> int:
        """The number of episodes: see `ends`."""
        return len(self.ends)

    @property
    def lengths(self) -> IntArray:
        """The number of steps in each episode."""
        return np.diff(self._record_ends, prepend=0)[self._is_episode]

    @property
    def returns(self) -> FloatArray:
        """The undiscounted return of each episode."""
        if not self.episodes:
            return np.zeros(0)
        starts = np.append(0, self._record_ends[:-1])
        return np.add.reduceat(self.arrays.R[: self._record_ends[-1]], starts)[self._is_episode]

    @property
    def cut_off(self) -> int:
        """The number of episodes that were truncated by the time limit."""
        return int(self.arrays.truncated[self.ends - 1].sum())

    def with_returns(self, gamma: float) -> TransitionArrays:
        """Return the rows of the terminated episodes as one-step episodes whose reward is G."""
        is_truncated = self.arrays.truncated
        if is_truncated.any() or not self.episodes:
            row = is_truncated.argmax() if is_truncated.any() else len(self) - 1
            raise ValueError(
                f"the episode that stops at row {row:,} did not terminate, so its return is "
                "unknown. Use a method that bootstraps, such as rl.lstd"
            )
        rows = TransitionArrays._make(column[: self.ends[-1]] for column in self.arrays)
        S, A, R, _, terminated, truncated = rows
        G = R.copy()
        _accumulate_returns(G, np.where(terminated, 0.0, gamma))
        return TransitionArrays(S, A, G, S, np.ones_like(terminated), truncated)

    def validate_state_kind(self) -> None:
        """Raise a ValueError if the log leaves it open whether states are labels or vectors."""
        if self.is_state_kind_ambiguous:
            raise ValueError(
                f"the states of this log, such as {checks.format_value(self[0].state)}, could be "
                "discrete or continuous. Parse it with states='labels' to give each state its own "
                "value, or with states='vectors' to generalise between nearby states"
            )

    def _get_state_label(self, state: State) -> Label:
        """Return the label of an entry of `arrays.S` or `arrays.S_next`."""
        return self.spec.states.decode(state.tolist() if self.spec.has_tuple_states else state)

    def to_dataframe(self) -> PandasDataFrame:
        """Return one row for each transition, in the form that `from_table` reads.

        Returns
        -------
        pandas.DataFrame
        """
        S, A, R, S_next, terminated, truncated = self.arrays

        def get_state_column(states: np.ndarray) -> LabelColumn:
            if self.spec.space is not None:
                return LabelColumn(self.spec.space.states, states)
            return LabelColumn(list(map(self._get_state_label, states)), np.arange(len(states)))

        actions = LabelColumn(self.spec.actions.labels, A)
        columns = get_state_column(S), actions, R, get_state_column(S_next), terminated, truncated
        return build_dataframe(dict(zip(Transition._fields, columns, strict=True)))

    def to_table(self) -> TextTable:
        def format_row(t: int) -> list[Any]:
            state, action, reward, next_state, terminated, truncated = self[t]
            end = "terminated" if terminated else "truncated" if truncated else ""
            return [_format_state(state), action, reward, _format_state(next_state), end]

        title = format_count(len(self), "transition")
        if finished_count := self.episodes - self.cut_off:
            title += f", {format_count(finished_count, 'finished episode')}"
        headers = ["state", "action", "reward", "next state", "end"]
        return TextTable.build_abridged(title, headers, len(self), format_row)

    @cached_property
    def _record_ends(self) -> IntArray:
        return np.flatnonzero(self.arrays.terminated | self.arrays.truncated) + 1

    @property
    def _is_episode(self) -> np.ndarray:
        return self.arrays.terminated[self._record_ends - 1] | (not self.is_log)


def _build_transitions(
    columns: Mapping[str, Column],
    gamma: float | None,
    world: EnvironmentLike | None,
    state_kind: StateKind | None,
    actions: Iterable[Label] | None,
    episode_end: EpisodeEnd | None,
    terminal: Label | Iterable[Label] | None,
) -> Transitions:
    spec = None
    if world is not None:
        if state_kind is not None or actions is not None:
            raise TypeError("world= defines the states and actions; omit states= and actions=")
        task = build_task(world, gamma)
        spec, gamma = task.spec, task.gamma
    elif gamma is not None:
        gamma = checks.validate_fraction("gamma", gamma)
    log = number_rows(columns)
    is_complete = {"next_state", "terminated"} <= columns.keys() and "episode" not in columns
    if not is_complete or episode_end is not None or terminal is not None:
        log = link_episodes(log, episode_end, terminal)
    with log.renumber_errors():
        spec, arrays, is_ambiguous = parse_log(log.columns, spec, state_kind, actions)
    return Transitions(spec, arrays, gamma, is_state_kind_ambiguous=is_ambiguous)


def _format_state(state: Label) -> Label:
    if not isinstance(state, tuple | np.ndarray):
        return state
    coordinates = state if isinstance(state, tuple) else state.ravel()
    shown = ", ".join(map(format_cell, coordinates[:_MAX_DISPLAYED_COORDINATES]))
    return f"({shown}{', …' * (len(coordinates) > _MAX_DISPLAYED_COORDINATES)})"


def _accumulate_returns(G: FloatArray, discount: FloatArray) -> None:
    """Add discount[t] · G[t + 1] to each G[t], from the last to the first. Its discount must be 0.

    This is a parallel prefix sum: merging the rows in pairs gives a problem of half the size.
    """
    even, odd, odd_discount = G[::2], G[1::2], discount[1::2]
    pair_count, even_discount = len(odd), discount[::2].copy()
    even[:pair_count] += even_discount[:pair_count] * odd
    even_discount[:pair_count] *= odd_discount
    if even_discount.max() > 0:
        _accumulate_returns(even, even_discount)
    odd[: len(even) - 1] += odd_discount[: len(even) - 1] * even[1:]
