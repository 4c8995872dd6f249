"""What a learner returns: a policy, a value function if it learned one, and a training log."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlbook_lib.approximators.builder import ApproximatorSpec
from rlbook_lib.core import checks
from rlbook_lib.core.dataframes import Columns, LabelColumn, build_dataframe
from rlbook_lib.core.external_types import Axes, PandasDataFrame
from rlbook_lib.core.protocols import Approximator
from rlbook_lib.core.spaces import FiniteSpace, as_label
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.tables import TextTable, format_cell, format_count
from rlbook_lib.core.types import FloatArray, IntArray, Label
from rlbook_lib.core.values import Values
from rlbook_lib.policies.callable import CallablePolicy
from rlbook_lib.policies.learned import GaussianPolicy, SoftmaxPolicy
from rlbook_lib.training.history import History
from rlbook_lib.training.log import TrainingLog
from rlbook_lib.training.value_function import LearnedPolicy, ValueFunction


class Result(Values):
    """The outcome of a training run.

    Attributes
    ----------
    policy
        The learned policy or, after prediction, the one that was evaluated.
    value_function : ValueFunction
        `value`, `values`, `action_value`, `action_values`, `v` and `q` read from it.
    w : array
        The weights that `initial=` sets: the policy's if it has its own, and otherwise those of
        `value_function`.
    returns, lengths : array
        The undiscounted total reward and the length of each finished episode.
    steps, episodes : int
        How many were taken and finished.
    cut_off : int
        How many episodes were truncated by a time limit.
    diverged_at : int or None
        The step at which the weights grew without bound.
    compiled : bool
        Whether the run was eligible for machine code. A short tabular run is still interpreted,
        with the same result, where that is faster than compiling or loading the code.
    never_terminated : bool
        Whether gamma is 1 and there were rewards, but no episode terminated. If episodes were
        truncated too, reading a value raises ValueError, except after control in an environment
        that is known to be episodic.
    visit_counts : array
        For a table, how often each action was taken in each state, indexed [state, action].
    gain : float
        After `differential_sarsa`, the estimated reward per step.
    history : History
        Earlier weights, if `record_every=` was given.
    """

    def __init__(
        self,
        log: TrainingLog,
        value_function: ValueFunction | None = None,
        history: History[Any] | None = None,
        policy: LearnedPolicy | None = None,
    ) -> None:
        """Without a `policy`, the value function supplies it."""
        self.log, self._value_function, self._history, self._policy = (
            log,
            value_function,
            history,
            policy,
        )
        self.method, self.unit, self.budget = log.method, log.unit, log.budget
        self.returns, self.lengths = log.returns, log.lengths
        self.steps, self.episodes = log.steps, len(log.returns)
        self.cut_off, self.compiled = log.truncated_count, log.compiled
        self.diverged_at, self.never_terminated = log.diverged_at, log.never_terminated

    @property
    def policy(self) -> LearnedPolicy:
        return self.value_function.policy if self._policy is None else self._policy

    @property
    def has_value_function(self) -> bool:
        return self._value_function is not None

    @property
    def has_history(self) -> bool:
        return self._history is not None

    @property
    def value_function(self) -> ValueFunction:
        if self._value_function is None:
            raise AttributeError(f"{self.method} learns a policy and no value function")
        return self._value_function

    @property
    def history(self) -> History[Any]:
        if self._history is None:
            raise AttributeError("no history was kept; give the learner record_every=")
        return self._history

    @property
    def parameterised_policy(self) -> SoftmaxPolicy | GaussianPolicy | None:
        """The policy, if it has weights of its own."""
        return self._policy if isinstance(self._policy, SoftmaxPolicy | GaussianPolicy) else None

    @property
    def space(self) -> FiniteSpace:  # type: ignore[override]
        return self.value_function.space

    @property
    def approximator(self) -> Approximator:
        return self.value_function.approximator

    @property
    def of(self) -> str:
        return self.value_function.of

    @property
    def gamma(self) -> float:
        return self.value_function.gamma

    @property
    def visit_counts(self) -> IntArray:
        if (counts := self._get_visit_counts()) is None:
            raise AttributeError("visits are counted only where a table is learned by acting")
        return counts

    @property
    def gain(self) -> float:
        if (gain := self._get_state_array("loop.gain")) is None:
            raise AttributeError(f"{self.method} has no estimate of the average reward")
        return float(gain[0])

    @property
    def w(self) -> FloatArray:
        return (self.parameterised_policy or self.value_function).w

    @property
    def v(self) -> FloatArray:  # type: ignore[override]
        return self._get_finite_values().v

    @property
    def q(self) -> FloatArray:  # type: ignore[override]
        return self._get_finite_values().q

    def value(self, state: Label, *, action_mask: ArrayLike | None = None) -> float:
        return self._get_finite_values().value(state, action_mask=action_mask)

    def values(self, states: Iterable[Label]) -> FloatArray:
        return self._get_finite_values().values(states)

    def action_value(self, state: Label, action: Label) -> float:
        return self._get_finite_values().action_value(state, action)

    def action_values(self, states: Iterable[Label]) -> FloatArray:
        return self._get_finite_values().action_values(states)

    def plot_values(self, ax: Axes | None = None) -> Axes:
        return self._get_finite_values().plot_values(ax)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the learning curve if a policy was learned, and otherwise the values.

        Values over more than two coordinates cannot be drawn, so there it is the curve too.
        """
        from rlbook_lib.figures import results

        function = self._value_function
        if function is None or self.parameterised_policy is not None:
            return results.plot_returns(self, ax)
        is_control = function.evaluated_policy is None and function.of == "q"
        can_draw_values = self._has_finite_values() and results.can_draw_values(function.spec)
        if self.episodes and (is_control or not can_draw_values):
            return results.plot_returns(self, ax)
        return self.plot_values(ax)

    def to_dataframe(
        self, by: str = "state", *, states: Iterable[Label] | None = None
    ) -> PandasDataFrame:
        """Return the learned values, or the learning curve, as a data frame.

        Parameters
        ----------
        by : {"state", "action", "episode"}
            One row for each state, with its value and the policy's action; for each state and
            available action, with its value; or for each episode, with its total reward and length.
            A table's visit counts are in the column `visits`.
        states : iterable, optional
            The states to list, with `by="state"`. It is required if they are not finite.

        Returns
        -------
        pandas.DataFrame
        """
        by = checks.validate_choice("by", by, ["state", "action", "episode"])
        if states is not None:
            if by != "state":
                raise ValueError(f"states= selects rows of by='state', not of by={by!r}")
            return self._tabulate_states(checks.validate_list("states", states))
        if by == "episode":
            columns = {"total_reward": self.returns, "length": self.lengths}
            return build_dataframe({"episode": np.arange(1, self.episodes + 1), **columns})
        if not self.has_value_function or not self.value_function.can_tabulate():
            raise ValueError(
                f"{self.method} has no value for each of a list of states; give states=[...], or "
                "by='episode' for the learning curve"
            )
        return super().to_dataframe(by)

    def copy_weights(self) -> Self:
        """Return a copy with weights of its own. It shares the log, the history and the spaces."""
        constants: list[object] = [self.log, self.returns, self.lengths]
        if self._history is not None:
            constants += [self._history.at, self._history.w, self._history.flat_weights]
        for part in (self._value_function, self._policy):
            for value in vars(part).values() if part is not None else ():
                if isinstance(value, EnvironmentSpec):
                    constants += [value, value.states, value.space, *vars(value.actions).values()]
                elif isinstance(value, ApproximatorSpec):
                    constants += [value, value.features]
                elif isinstance(value, FiniteSpace | CallablePolicy):
                    constants.append(value)
        return copy.deepcopy(self, {id(value): value for value in constants})

    def _tabulate_states(self, states: list[Label]) -> PandasDataFrame:
        rows = np.arange(len(states))
        columns: Columns = {"state": LabelColumn(list(map(as_label, states)), rows)}
        if self.has_value_function:
            columns["value"] = self.values(states)
        learned = self.parameterised_policy
        if learned is not None or self.value_function.evaluated_policy is None:
            policy = self.policy if learned is None else learned.to_deterministic()
            columns["action"] = LabelColumn([as_label(policy(state)) for state in states], rows)
        return build_dataframe(columns)

    def _get_state_array(self, key: str) -> NDArray[Any] | None:
        return None if self.log.state is None else self.log.state.arrays.get(key)

    def _get_visit_counts(self) -> IntArray | None:
        counts = self._get_state_array("environment.visit_counts")
        return None if counts is None else counts.reshape(self.space.available.shape).copy()

    def _has_finite_values(self) -> bool:
        """A run that stops within its first episode is no evidence that returns are unbounded."""
        if not (self.never_terminated and self.cut_off):
            return True
        return self.log.is_episodic and self.value_function.evaluated_policy is None

    def _get_finite_values(self) -> ValueFunction:
        if not self._has_finite_values():
            raise ValueError(
                f"no episode terminated ({self.cut_off:,} were truncated), so at gamma=1 no value "
                "is known to be finite. Use gamma < 1, or a longer run if episodes can terminate. "
                "The current estimates are in result.value_function"
            )
        return self.value_function

    def _format_title(self) -> str:
        title = f"{self.method}: {format_count(self.steps, 'step')}"
        # In a continuing task an episode is only a restart, and every one is truncated.
        mdp = None if self._value_function is None else self._value_function.spec.mdp
        is_continuing = mdp is not None and not mdp.ends.any()
        if not is_continuing or self.unit == "episodes":
            title += f", {format_count(self.episodes, 'episode')}"
        if self.cut_off and not is_continuing:
            title += f" ({self.cut_off:,} truncated)"
        if self.diverged_at is not None:
            title += f". DIVERGED at step {self.diverged_at:,}"
        if self.never_terminated:
            title += ". No episode terminated, so at gamma=1 no value is known to be finite"
        return title

    def to_table(self) -> TextTable:
        function = self._value_function
        has_values = self._has_finite_values()
        if (
            function is not None
            and has_values
            and self.parameterised_policy is None
            and (function.has_state_table() or not self.episodes)
        ):
            return replace(function.to_table(), title=self._format_title())
        count = max(1, self.episodes // 10)
        windows = {"first": self.returns[:count], "last": self.returns[-count:]}
        rows = [
            [f"{name} {count:,}", format_cell(window.mean())] for name, window in windows.items()
        ]
        return TextTable(
            self._format_title(), ["episodes", "mean total reward"], rows if self.episodes else []
        )
