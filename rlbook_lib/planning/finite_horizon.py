"""Planning over a fixed number of steps, by backward induction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from rlbook_lib.core import checks
from rlbook_lib.core.dataframes import LabelColumn, build_dataframe
from rlbook_lib.core.external_types import Axes, PandasDataFrame
from rlbook_lib.core.finite_horizon_policy import FiniteHorizonPolicy
from rlbook_lib.core.mdp import MDP
from rlbook_lib.core.policy import Policy
from rlbook_lib.core.tables import TableDisplayMixin, TextTable, format_count
from rlbook_lib.core.types import FloatArray, IntArray, Label
from rlbook_lib.core.values import Values
from rlbook_lib.jit import is_compiler_available
from rlbook_lib.planning.backups import compute_action_values
from rlbook_lib.planning.bounds import OVERFLOW_MESSAGE, Horizon, Tolerance
from rlbook_lib.planning.large_scale.full_sweeps import FullSweeper
from rlbook_lib.planning.large_scale.span_policy_iteration import SolverState
from rlbook_lib.planning.operators import StateValuesLike, read_state_values
from rlbook_lib.planning.results import ActionSet, format_error_bound
from rlbook_lib.planning.rounding import bound_relative_rounding

type TerminalValuesLike = StateValuesLike | Callable[[Label], float]
"""State values in any form, or a function from a state to its value."""

type Stages = Iterator[tuple[FloatArray, IntArray]]

MAX_HORIZON = 1_000_000
# Below this many outcomes over all stages, importing Numba costs more than it saves.
_MIN_COMPILED_WORK = 2_000_000
_ELIMINATION_SPAN_FRACTION = 0.1
_MAX_BACKUP_FRACTION = 0.6
_STAGES_PER_SPAN_TEST = 4


@dataclass(repr=False, eq=False)
class _Stage(Values):
    """The values and actions of one time, in the form that the plots take."""

    space: MDP
    v: NDArray[np.float64]
    policy: Policy


@dataclass(frozen=True, repr=False, eq=False)
class FiniteHorizonSolution(TableDisplayMixin):
    """The optimal values and actions at each time from 0 to the horizon.

    Attributes
    ----------
    space : MDP
    v : ndarray
        `v[time, s]` is the optimal expected return from state s, with `horizon` − `time` steps
        left. Its last row holds the terminal values.
    action_indices : ndarray of int
        `action_indices[time, s]` is the index of an optimal action, or −1 in a terminal state.
    error_bound : float
        A bound on the rounding error of every entry of `v`.
    """

    space: MDP
    v: FloatArray
    action_indices: IntArray
    error_bound: float

    @property
    def horizon(self) -> int:
        """The number of steps."""
        return len(self.action_indices)

    @property
    def start_value(self) -> float:
        """The expected value of the start state at time 0."""
        return float(self.space.start @ self.v[0])

    def value(self, state: Label, time: int = 0) -> float:
        """Return the optimal value of a state at a time.

        Parameters
        ----------
        state : hashable
            The label of the state.
        time : int, default 0
            The number of steps already taken, from 0 to `horizon`.

        Returns
        -------
        float
            The expected return of the remaining steps, discounted to `time`.
        """
        time = checks.validate_integer("time", time, low=0, high=self.horizon)
        return float(self.v[time, self.space.state_index(state)])

    @property
    def policy(self) -> FiniteHorizonPolicy:
        """An optimal policy: `policy(state, time=0)` returns an action."""
        return FiniteHorizonPolicy(self.space, self.action_indices)

    def optimal_actions(self, state: Label, time: int = 0) -> ActionSet:
        """Return every action that is optimal to within the error bound.

        Parameters
        ----------
        state : hashable
            The label of the state.
        time : int, default 0
            The number of steps already taken, from 0 to `horizon` − 1.

        Returns
        -------
        frozenset
            The labels of the actions. It is empty for a terminal state.
        """
        time = checks.validate_integer("time", time, low=0, high=self.horizon - 1)
        mdp, s = self.space, self.space.state_index(state)
        q = compute_action_values(mdp, self.v[time + 1])[s]
        is_optimal = mdp.available[s] & (q >= q.max() - 2 * self.error_bound)
        return ActionSet(mdp.actions[a] for a in np.flatnonzero(is_optimal))

    def plot(self, ax: Axes | None = None, *, time: int = 0) -> Axes:
        """Plot the optimal values at a time.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a figure is created.
        time : int, default 0
            The number of steps already taken, from 0 to `horizon` − 1.

        Returns
        -------
        matplotlib.axes.Axes
            The axes of the plot.
        """
        time = checks.validate_integer("time", time, low=0, high=self.horizon - 1)
        policy = Policy.deterministic(self.space, self.action_indices[time])
        return _Stage(self.space, self.v[time], policy).plot(ax)

    def to_dataframe(self, by: str = "state") -> PandasDataFrame:
        """Return the whole solution as a data frame, for each time before the horizon.

        Parameters
        ----------
        by : {"state", "action"}
            One row for each time and state, with its value and the policy's action; or one for each
            time, state and available action, with its value and its probability under the policy.

        Returns
        -------
        pandas.DataFrame
        """
        if checks.validate_choice("by", by, ["state", "action"]) == "action":
            return self._tabulate_actions()
        times, states = np.indices(self.action_indices.shape).reshape(2, -1)
        return build_dataframe(
            {
                "time": times,
                "state": LabelColumn(self.space.states, states),
                "value": self.v[:-1].ravel(),
                "action": LabelColumn(self.space.actions, self.action_indices.ravel()),
            }
        )

    def _tabulate_actions(self) -> PandasDataFrame:
        mdp = self.space
        row_count = self.horizon * int(np.count_nonzero(mdp.available))
        checks.check_memory_limit(f"a data frame of {row_count:,} rows", 80 * row_count)
        is_available = np.broadcast_to(mdp.available, (self.horizon, *mdp.available.shape))
        times, states, actions = np.nonzero(is_available)
        q = [compute_action_values(mdp, next_v)[mdp.available] for next_v in self.v[1:]]
        return build_dataframe(
            {
                "time": times,
                "state": LabelColumn(mdp.states, states),
                "action": LabelColumn(mdp.actions, actions),
                "value": np.concatenate(q),
                "probability": (self.action_indices[times, states] == actions).astype(float),
            }
        )

    def to_table(self) -> TextTable:
        mdp = self.space

        def get_row(s: int) -> list[object]:
            action = "–" if mdp.terminal[s] else mdp.actions[self.action_indices[0, s]]
            return [mdp.states[s], self.v[0, s], action]

        return TextTable.build_abridged(
            f"Optimal values with {format_count(self.horizon, 'step')} left, "
            f"{format_error_bound(self.error_bound)}",
            ["state", "value", "action"],
            mdp.n_states,
            get_row,
        )


def solve_finite_horizon(
    mdp: MDP, horizon: int, terminal_values: TerminalValuesLike | None, tol: float | None
) -> FiniteHorizonSolution:
    """Validate the arguments, and record every stage of backward induction."""
    horizon = checks.validate_integer("horizon", horizon, high=MAX_HORIZON)
    tolerance = Tolerance.from_argument(mdp, tol)
    index_type = np.min_scalar_type(-mdp.n_actions)
    checks.check_memory_limit(
        f"horizon={horizon:,} for {mdp.n_states:,} states",
        (8 + index_type.itemsize) * (horizon + 1) * mdp.n_states,
    )
    v = np.empty((horizon + 1, mdp.n_states))
    action_indices = np.empty((horizon, mdp.n_states), dtype=index_type)
    v[horizon] = _as_terminal_values(mdp, terminal_values)

    if horizon * mdp.successor.size > _MIN_COMPILED_WORK and is_compiler_available():
        stages = _generate_compiled_stages(SolverState(mdp, Horizon(horizon), tolerance), v[-1])
    else:
        stages = _generate_stages(mdp, v[-1])
    with np.errstate(all="ignore"):  # Overflow makes the bound infinite.
        for time in reversed(range(horizon)):
            v[time], action_indices[time] = next(stages)
    action_indices[:, mdp.terminal] = -1

    # Each stage adds one backup's rounding error to the discounted error of the next.
    steps = float((mdp.gamma ** np.arange(horizon)).sum())
    bound = steps * bound_relative_rounding(mdp.first_outcome) * float(max(v.max(), -v.min()))
    tolerance.check_final_bound(bound)
    return FiniteHorizonSolution(mdp, v, action_indices, bound)


def _generate_stages(mdp: MDP, v: FloatArray) -> Stages:
    """Yield the optimal values and actions with 1, 2, 3, … steps left."""
    while True:
        q = compute_action_values(mdp, v)
        v = q.max(axis=1)
        yield v, q.argmax(axis=1)


def _generate_compiled_stages(state: SolverState, v: FloatArray) -> Stages:
    """Yield the same as `_generate_stages`, with action elimination while that saves work.

    It can do so once a stage changes all values by about the same amount.
    """
    sweeper, max_span = FullSweeper(state.model, state.banded), 0.0
    while True:
        for _ in range(_STAGES_PER_SPAN_TEST if max_span else 1):
            previous_v, (v, actions) = v, sweeper.back_up_values(v)
            yield v, actions
        span = float(np.ptp(v - previous_v))
        max_span = max(max_span, span)
        if span <= _ELIMINATION_SPAN_FRACTION * max_span:
            break
    state.v, pair_count = v, np.count_nonzero(state.mdp.available)
    for stage in count():
        previous_backups = state.backups
        if not state.apply_greedy_backup():
            raise ValueError(OVERFLOW_MESSAGE)
        state.load_changed_rows()
        yield state.v, state.rows.action
        # The first of these stages has only the rewards to bound the action values by.
        if stage > 0 and state.backups - previous_backups > _MAX_BACKUP_FRACTION * pair_count:
            break
    while True:
        state.v, actions = sweeper.back_up_values(state.v)
        yield state.v, actions


def _as_terminal_values(mdp: MDP, values: TerminalValuesLike | None) -> FloatArray:
    if callable(values):
        values = {mdp.states[s]: values(mdp.states[s]) for s in np.flatnonzero(~mdp.terminal)}
    v = read_state_values(mdp, values, "terminal_values")
    if not np.isscalar(values) and v[mdp.terminal].any():
        s = np.flatnonzero(mdp.terminal & (v != 0))[0]
        raise ValueError(
            f"terminal_values gives {v[s]:g} to the terminal state {mdp.states[s]!r}, but applies "
            "only to episodes that reach the horizon; give it 0, and add its value to the reward "
            "for entering it"
        )
    return np.where(mdp.terminal, 0.0, v)
