"""Policies over finite states, and conversion from the forms that users pass."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlbook_lib.core import checks
from rlbook_lib.core.alignment import align_to_space
from rlbook_lib.core.dataframes import build_dataframe, get_pair_columns
from rlbook_lib.core.external_types import PandasDataFrame
from rlbook_lib.core.finite_horizon_policy import check_stationary
from rlbook_lib.core.spaces import FiniteSpace, validate_space
from rlbook_lib.core.tables import TableDisplayMixin, TextTable, format_cell
from rlbook_lib.core.types import Label

type ActionChoice = Label | Mapping[Label, float]
"""An action, or a mapping from actions to probabilities."""

type PolicyLike = (
    Policy | Mapping[Label, ActionChoice] | Callable[[Label], ActionChoice] | ArrayLike | str
)
"""Any form of policy that `as_policy` accepts."""

SUM_TOLERANCE = 1e-5
"""The tolerance on a sum of probabilities, so that thirds can be typed as 0.333333."""


@runtime_checkable
class _ResultWithPolicy(Protocol):
    @property
    def policy(self) -> object: ...


@runtime_checkable
class _StochasticPolicy(Protocol):
    def distribution(self, state: Label) -> Mapping[Label, float]: ...


class Policy(TableDisplayMixin):
    """A policy π(a | s) over finite states. Calling it on a state returns an action.

    Parameters
    ----------
    space : MDP
        Defines the states, the actions and which actions are available.
    probabilities : array_like of shape (n_states, n_actions)
        π(a | s). The rows of terminal states are ignored.

    Attributes
    ----------
    probabilities : ndarray
        `probabilities[s, a]` is π(a | s). The rows of terminal states are zero.

    Raises
    ------
    ValueError
        If a row is not a distribution over the available actions.
    """

    _rng: np.random.Generator | None = None

    def __init__(self, space: FiniteSpace, probabilities: ArrayLike) -> None:
        self.space = validate_space("a Policy", space)
        self.probabilities = _validate_probabilities(space, probabilities, "policy")

    @classmethod
    def deterministic(cls, space: FiniteSpace, action_indices: ArrayLike) -> Policy:
        """Return the deterministic policy with the given action in each state.

        Parameters
        ----------
        space : MDP
            Defines the states and the actions.
        action_indices : array_like of int
            For each state, an index into `space.actions`. Ignored for terminal states.

        Returns
        -------
        Policy
            The policy.
        """
        non_terminal = np.flatnonzero(~space.terminal)
        actions = np.asarray(action_indices)[non_terminal]
        probabilities = np.zeros(space.available.shape)
        probabilities[non_terminal, actions] = 1.0
        if not space.available[non_terminal, actions].all():
            _raise_unavailable_action(space, probabilities)
        return _wrap_probabilities(space, probabilities)

    def __call__(self, state: Label, rng: np.random.Generator | None = None) -> Label:
        """Sample an action.

        Parameters
        ----------
        state : hashable
            The label of a non-terminal state.
        rng : numpy.random.Generator, optional
            By default the policy uses a generator of its own, with seed 0.

        Returns
        -------
        hashable
            The label of the action.
        """
        row = self.probabilities[self.space.state_index(state)]
        (support,) = row.nonzero()
        if len(support) == 0:
            raise ValueError(f"state {state!r} is terminal, so it has no action")
        if len(support) == 1:
            return self.space.actions[support[0]]
        if rng is None:
            rng = self._rng = self._rng or np.random.default_rng(0)
        return self.space.actions[rng.choice(len(row), p=row)]

    def distribution(self, state: Label) -> dict[Label, float]:
        """Return π(· | state).

        Parameters
        ----------
        state : hashable
            The label of the state.

        Returns
        -------
        dict
            The non-zero probabilities, by action label.
        """
        row = self.probabilities[self.space.state_index(state)]
        return {self.space.actions[a]: float(row[a]) for a in np.flatnonzero(row)}

    def describe(self, state: Label) -> str:
        """Format the action, or the action probabilities, in `state` for display."""
        distribution = self.distribution(state)
        if len(distribution) == 1:
            return str(next(iter(distribution)))
        return (
            ", ".join(
                f"{action}: {format_cell(probability)}"
                for action, probability in distribution.items()
            )
            or "–"
        )

    def to_dataframe(self) -> PandasDataFrame:
        """Return one row for each action that the policy can take in each state.

        Returns
        -------
        pandas.DataFrame
            With the columns state, action and probability. A terminal state has no row.
        """
        support = self.probabilities > 0
        columns = get_pair_columns(self.space, support)
        return build_dataframe(columns | {"probability": self.probabilities[support]})

    def to_table(self) -> TextTable:
        states = self.space.states
        return TextTable.build_abridged(
            "Policy",
            ["state", "action"],
            len(states),
            lambda s: [states[s], self.describe(states[s])],
        )


def uniform_policy(space: FiniteSpace) -> Policy:
    """Return the policy that is uniform over the available actions of each state.

    Parameters
    ----------
    space : MDP
        Defines the states and the actions.

    Returns
    -------
    Policy
        The uniform random policy.
    """
    validate_space("uniform_policy", space)
    return Policy(space, space.available / np.maximum(space.available.sum(1, keepdims=True), 1))


def as_policy(space: FiniteSpace, policy: PolicyLike, name: str = "policy") -> Policy:
    """Convert any accepted form of policy to a `Policy` on `space`.

    Parameters
    ----------
    space : MDP
        Defines the states and the actions.
    policy : Policy, mapping, callable, array_like or "uniform"
        A mapping or a function gives, for each state, an action or a dict of action
        probabilities. An array holds probabilities [state, action], or one action for each state.
    name : str
        The parameter name for error messages.

    Returns
    -------
    Policy
        The validated policy.

    Raises
    ------
    TypeError, ValueError
        If `policy` does not define a distribution over available actions in each state.
    """
    check_stationary(name, policy)
    if isinstance(policy, Policy):
        return _transfer_policy(policy, space, name)
    if isinstance(policy, str):
        checks.validate_choice(f"{name}, when it is a string,", policy, ["uniform"])
        return uniform_policy(space)
    if isinstance(policy, Mapping):
        try:
            choices = {space.state_index(state): choice for state, choice in policy.items()}
        except ValueError as error:
            raise ValueError(f"{name} names an {error}") from None
        for s in _list_non_terminal_states(space):
            if s not in choices:
                raise ValueError(f"{name} has no action for state {space.states[s]!r}")
        return _convert_choices(space, choices, name)
    if isinstance(policy, _StochasticPolicy):
        states = _list_non_terminal_states(space)
        return _convert_choices(
            space, {s: policy.distribution(space.states[s]) for s in states}, name
        )
    if callable(policy):
        return _convert_function(space, policy, name)
    if isinstance(policy, np.ndarray | list | tuple):
        return _convert_array(space, policy, name)
    hint = "; pass its .policy" if isinstance(policy, _ResultWithPolicy) else ""
    raise TypeError(
        f"{name} must be a policy, a dict, a function of the state or an array, "
        f"not {type(policy).__name__}{hint}"
    )


def _wrap_probabilities(space: FiniteSpace, probabilities: NDArray[np.float64]) -> Policy:
    """Construct a `Policy` from `probabilities` that are already validated."""
    policy = Policy.__new__(Policy)
    policy.space, policy.probabilities = space, probabilities
    return policy


def _list_non_terminal_states(space: FiniteSpace) -> list[int]:
    return np.flatnonzero(~space.terminal).tolist()


def _transfer_policy(policy: Policy, space: FiniteSpace, name: str) -> Policy:
    """Return `policy` on `space`, with states and actions matched by label."""
    source = policy.space
    if source is space:
        return policy
    if tuple(source.actions) == tuple(space.actions) and source.states == space.states:
        return Policy(space, policy.probabilities)
    return as_policy(space, policy.distribution, name)


def _convert_choices(space: FiniteSpace, choices: Mapping[int, ActionChoice], name: str) -> Policy:
    probabilities = np.zeros(space.available.shape)
    for s in _list_non_terminal_states(space):
        choice, state = choices[s], space.states[s]
        for action, probability in (
            choice.items() if isinstance(choice, Mapping) else [(choice, 1.0)]
        ):
            try:
                probabilities[s, space.action_index(action)] += checks.validate_number(
                    "probability", probability
                )
            except (TypeError, ValueError) as error:
                raise type(error)(f"the {name} in state {state!r}: {error}") from None
    return _wrap_probabilities(space, _validate_probabilities(space, probabilities, name))


def _convert_function(
    space: FiniteSpace, policy: Callable[[Label], ActionChoice], name: str
) -> Policy:
    choices = {s: policy(space.states[s]) for s in _list_non_terminal_states(space)}
    # Repeat the calls: one sample from a stochastic function looks like a deterministic policy.
    for s in itertools.islice(itertools.cycle(choices), max(64, len(choices))):
        if policy(space.states[s]) != choices[s]:
            raise ValueError(
                f"{name} returned different results for state {space.states[s]!r}; for a "
                "stochastic policy, "
                "return a dict of actions and their probabilities"
            )
    return _convert_choices(space, choices, name)


def _convert_array(space: FiniteSpace, policy: Sequence[Any] | NDArray[Any], name: str) -> Policy:
    if len(policy) != space.n_states:
        raise ValueError(f"{name} has {len(policy)} entries, but there are {space.n_states} states")
    has_rows = isinstance(policy[0], np.ndarray | list | tuple)
    if has_rows and not (isinstance(policy[0], tuple) and isinstance(space.actions[0], tuple)):
        return _wrap_probabilities(space, _validate_probabilities(space, policy, name))
    if isinstance(policy, np.ndarray) and policy.dtype.kind in "iu":
        in_range = (policy >= 0) & (policy < space.n_actions)
        if list(space.actions) == list(range(space.n_actions)) and in_range.all():
            return Policy.deterministic(space, policy)
    # Integers are indices into `actions`, unless an action's label could be an integer too.
    has_non_numeric_labels = all(isinstance(action, str | tuple) for action in space.actions)

    def get_action(entry: Label) -> Label:
        is_index = (
            has_non_numeric_labels
            and isinstance(entry, int | np.integer)
            and 0 <= entry < space.n_actions
        )
        return space.actions[entry] if is_index else entry

    return _convert_choices(
        space, {s: get_action(policy[s]) for s in _list_non_terminal_states(space)}, name
    )


def _validate_probabilities(
    space: FiniteSpace, values: ArrayLike, name: str
) -> NDArray[np.float64]:
    probabilities = checks.validate_finite_array(name, align_to_space(space, name, values))
    if probabilities.shape != space.available.shape:
        raise ValueError(
            f"{name} has shape {probabilities.shape}; states × actions is {space.available.shape}"
        )
    probabilities[space.terminal] = 0.0
    if (probabilities < 0).any():
        s, a = np.argwhere(probabilities < 0)[0]
        raise ValueError(
            f"the {name} gives action {space.actions[a]!r} in state {space.states[s]!r} "
            f"the negative probability {probabilities[s, a]:g}"
        )
    if probabilities[~space.available].any():
        _raise_unavailable_action(space, probabilities)
    totals = probabilities.sum(axis=1) + space.terminal
    if (abs(totals - 1) > SUM_TOLERANCE).any():
        s = np.argmax(abs(totals - 1) > SUM_TOLERANCE)
        raise ValueError(
            f"the {name}'s probabilities in state {space.states[s]!r} sum to {totals[s]:g}, not 1"
        )
    probabilities /= totals[:, None]
    return probabilities


def _raise_unavailable_action(space: FiniteSpace, probabilities: NDArray[np.float64]) -> None:
    s, a = np.argwhere((probabilities > 0) & ~space.available)[0]
    space.pair_index(space.states[s], space.actions[a])
