"""The Bellman operators and the greedy step, on values in any form that a user may give."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from rlbook_lib.core import checks
from rlbook_lib.core.alignment import align_to_space, transfer_values
from rlbook_lib.core.mdp import MDP
from rlbook_lib.core.policy import Policy, PolicyLike, as_policy
from rlbook_lib.core.types import BoolArray, FloatArray, Label
from rlbook_lib.core.values import Values
from rlbook_lib.planning.backups import (
    average_over_actions,
    compute_action_values,
    compute_next_expectation,
    find_best_actions,
    find_possibly_best_actions,
    validate_mdp,
)
from rlbook_lib.planning.bounds import DEFAULT_TOLERANCE
from rlbook_lib.planning.results import Evaluation, PlanningResult
from rlbook_lib.planning.rounding import (
    bound_pair_rounding,
    bound_uniform_rounding,
    has_wide_range,
)

type StateValuesLike = Values | Mapping[Label, float] | ArrayLike
"""A result, a dict by state, an array over `mdp.states`, or one number for every state."""


def action_values(mdp: MDP, v: StateValuesLike) -> FloatArray:
    """Compute action values from state values, by a one-step lookahead.

    Parameters
    ----------
    mdp : MDP
    v : result, dict, array or float
        The value of each state.

    Returns
    -------
    ndarray
        q[state, action]. It is −∞ for an unavailable action, and 0 in a terminal state.
    """
    return compute_action_values(validate_mdp(mdp), as_state_values(mdp, v))


def backup_v(mdp: MDP, v: StateValuesLike, policy: PolicyLike | None = None) -> FloatArray:
    """Apply the Bellman operator to state values.

    Parameters
    ----------
    mdp : MDP
    v : result, dict, array or float
        The value of each state.
    policy : policy, optional
        Take the expectation under this policy. By default, take the maximum over actions.

    Returns
    -------
    ndarray
        The backed-up value of each state.
    """
    return _reduce_over_actions(mdp, action_values(mdp, v), policy)


def backup_q(mdp: MDP, q: Values | ArrayLike, policy: PolicyLike | None = None) -> FloatArray:
    """Apply the Bellman operator to action values.

    Parameters
    ----------
    mdp : MDP
    q : result or array
        q[state, action].
    policy : policy, optional
        Take the expectation under this policy. By default, take the maximum over actions.

    Returns
    -------
    ndarray
        The backed-up q[state, action].
    """
    v = _reduce_over_actions(mdp, _as_action_values(validate_mdp(mdp), q), policy)
    return compute_action_values(mdp, v)


def greedy_actions(mdp: MDP, v: StateValuesLike) -> BoolArray:
    """Find every action that is greedy for `v`.

    Parameters
    ----------
    mdp : MDP
    v : result, dict, array or float
        The value of each state.

    Returns
    -------
    ndarray of bool
        A mask [state, action]. Actions tie if they differ only by rounding or, for a result of
        `evaluate`, by its error bound.
    """
    values = as_state_values(validate_mdp(mdp), v)
    error = v.get_error_bounds() if isinstance(v, Evaluation) and v.exact else 0.0
    q = compute_action_values(mdp, values)
    margin = 2 * float(np.max(error)) + 64 * bound_uniform_rounding(mdp, values)
    if margin <= DEFAULT_TOLERANCE or not has_wide_range(mdp, values):
        return find_best_actions(mdp, q, margin)
    next_error = compute_next_expectation(mdp, np.full(mdp.n_states, error))
    return find_possibly_best_actions(mdp, q, next_error + 32 * bound_pair_rounding(mdp, values))


def greedy_policy(mdp: MDP, v: StateValuesLike, *, ties: str = "share") -> Policy:
    """Build the policy that is greedy for `v`.

    Parameters
    ----------
    mdp : MDP
    v : result, dict, array or float
        The value of each state.
    ties : {"share", "first"}, default "share"
        Give tied actions equal probability, or take the first of them. At γ = 1, "first" can give
        a policy that never terminates.

    Returns
    -------
    Policy
    """
    greedy = greedy_actions(mdp, v)
    if checks.validate_choice("ties", ties, ["share", "first"]) == "first":
        return Policy.deterministic(mdp, greedy.argmax(axis=1))
    return Policy(mdp, greedy / np.maximum(greedy.sum(axis=1, keepdims=True), 1))


def as_state_values(mdp: MDP, v: StateValuesLike | None) -> FloatArray:
    """Convert `v` to a new array over the states, with zeros for terminal ones. None means 0."""
    return np.where(mdp.terminal, 0.0, read_state_values(mdp, v, "v"))


def read_state_values(mdp: MDP, v: StateValuesLike | None, name: str) -> FloatArray:
    """Validate the argument `name`, and return a read-only array over the states."""
    if isinstance(v, PlanningResult):
        v.check_finite()
    if isinstance(v, Values):
        v = transfer_values(mdp, name, v.space, v.v)
    if isinstance(v, Mapping):
        try:
            value_by_index = {mdp.state_index(state): value for state, value in v.items()}
        except ValueError as error:
            raise ValueError(f"{name} names an {error}") from None
        for s in np.flatnonzero(~mdp.terminal):
            if s not in value_by_index:
                raise ValueError(f"{name} has no value for state {mdp.states[s]!r}")
        v = [value_by_index.get(s, 0.0) for s in range(mdp.n_states)]
    values = checks.validate_finite_array(name, 0.0 if v is None else align_to_space(mdp, name, v))
    if values.shape not in [(), (mdp.n_states,)]:
        raise ValueError(f"{name} has shape {values.shape}, but there are {mdp.n_states} states")
    return np.broadcast_to(values, mdp.n_states)


def _as_action_values(mdp: MDP, q: Values | ArrayLike) -> FloatArray:
    if isinstance(q, Values):
        q = transfer_values(mdp, "q", q.space, q.q)
    q = align_to_space(mdp, "q", q)
    if np.shape(q) != mdp.available.shape:
        raise ValueError(f"q has shape {np.shape(q)}; states × actions is {mdp.available.shape}")
    values = checks.validate_finite_array("q", np.where(mdp.available, q, 0.0))
    values[~mdp.available & ~mdp.terminal[:, np.newaxis]] = -np.inf
    return values


def _reduce_over_actions(mdp: MDP, q: FloatArray, policy: PolicyLike | None) -> FloatArray:
    if policy is None:
        return q.max(axis=1)
    return average_over_actions(as_policy(mdp, policy), q)
