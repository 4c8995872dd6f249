"""Functions that reduce the result of one run to a number or a curve."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from rlbook_lib.core import checks
from rlbook_lib.core.alignment import align_to_space, is_pandas_object, transfer_values
from rlbook_lib.core.spaces import FiniteSpace
from rlbook_lib.core.types import FloatArray, IntArray
from rlbook_lib.core.values import Values

# A learner may return any object, so the parameter of a measure is not constrained.
type Measure = Callable[[Any], ArrayLike | Series]

_STEP_BIN_COUNT = 50


class Series(NamedTuple):
    """The values that a measure returns, with their axes.

    Attributes
    ----------
    y : float or array
    x : array, optional
        The position of each value. It is omitted if `y` is a single number.
    x_label, y_label : str
    """

    y: Any
    x: Any = None
    x_label: str = ""
    y_label: str = "measure"


@runtime_checkable
class EpisodicResult(Protocol):
    """A result with the total reward of each finished episode."""

    returns: FloatArray


@runtime_checkable
class _BudgetedResult(EpisodicResult, Protocol):
    lengths: IntArray
    unit: str
    budget: int
    diverged_at: int | None


def convert_to_series(measured: ArrayLike | Series, result: object) -> Series:
    """Give axes to what a measure returned for `result`.

    An array with one value for each snapshot in the history, or for each episode, takes that axis.
    """
    if isinstance(measured, Series):
        return measured._replace(y=np.asarray(measured.y, float))
    y = np.asarray(measured)
    if y.dtype.kind not in "biuf" or y.ndim > 1:
        raise ValueError(
            "measure must return a number or a one-dimensional array of numbers, "
            f"not {checks.format_value(measured)}"
        )
    y = y.astype(float)
    if y.ndim == 0:
        return Series(y)
    history = _get_history(result)
    if history is not None and len(history) == len(y):
        return Series(y, history.at, history.unit)
    is_per_episode = isinstance(result, EpisodicResult) and len(y) == len(result.returns)
    return Series(y, np.arange(1, len(y) + 1), "episode" if is_per_episode else "")


def _get_history(result: object) -> Any:
    """Return None unless the run had `record_every`: the property then raises AttributeError."""
    return getattr(result, "history", None)


def total_reward(result: EpisodicResult) -> Series:
    """Return the total reward of each episode. This is the default measure.

    Runs with a budget of steps differ in their number of episodes, so the steps are divided into
    50 bins. Each bin has the mean over the episodes that ended in it or, if none did, the total
    reward of the episode in progress. Points after a divergence are NaN.

    Parameters
    ----------
    result : Result

    Returns
    -------
    Series

    Raises
    ------
    TypeError
        If the result has no episodes, as for a batch method.
    ValueError
        If no episode ended.
    """
    if not isinstance(result, EpisodicResult):
        raise TypeError("this learner's result has no episodes; say what to record with measure=")
    y_label = "total reward of an episode"
    if isinstance(result, _BudgetedResult) and result.unit != "episodes":
        return Series(*_bin_by_steps(result), "steps", y_label)
    episode_count = result.budget if isinstance(result, _BudgetedResult) else len(result.returns)
    y = np.append(result.returns, np.full(episode_count - len(result.returns), np.nan))
    return Series(y, np.arange(1, episode_count + 1), "episode", y_label)


def _bin_by_steps(result: _BudgetedResult) -> tuple[FloatArray, IntArray]:
    returns = result.returns
    if len(returns) == 0 and result.diverged_at is None:
        raise ValueError("no episode ended in this run; give time_limit=, or another measure=")
    boundaries = np.linspace(0, result.budget, _STEP_BIN_COUNT + 1)[1:]
    bin_ends = np.unique(np.ceil(boundaries).astype(int))
    bin_indices = np.searchsorted(bin_ends, np.cumsum(result.lengths))
    counts, sums = (np.bincount(bin_indices, weights, len(bin_ends)) for weights in (None, returns))
    final_return = np.nan if result.diverged_at is not None else returns[-1]
    in_progress = np.append(returns, final_return)[np.cumsum(counts)]
    return np.where(counts, sums / np.maximum(counts, 1), in_progress), bin_ends


def rms_error(
    exact: Values | ArrayLike, weights: ArrayLike | None = None, *, averaged: bool = False
) -> Callable[[Values], Series]:
    """Return a measure: the root mean squared error of a result's state values.

    With `record_every=` it gives a curve over time, and otherwise the final error.

    Parameters
    ----------
    exact : planner's result or array
        The true value of each state.
    weights : array, optional
        The weight of each state. By default non-terminal states have equal weights.
    averaged : bool, default False
        Whether to give the mean of the curve, without its initial point.

    Returns
    -------
    function

    Raises
    ------
    ValueError
        If `exact` is not finite, or `weights` is negative, all zero or of another shape.
    """
    v = _validate_values("exact", exact.v if isinstance(exact, Values) else exact)
    if weights is not None:
        weights = _validate_values("weights", weights)
        if weights.shape != v.shape or (weights < 0).any() or not weights.any():
            raise ValueError(f"weights must be {len(v)} numbers, none negative and not all zero")
    averaged = checks.validate_boolean("averaged", averaged)
    source = exact.space if isinstance(exact, Values) else None
    return partial(_compute_rms_error, source, v, weights, averaged)


def _validate_values(name: str, values: Any) -> Any:
    """A pandas Series keeps its labels, until a result supplies the states."""
    array = checks.validate_finite_array(name, values)
    return values.astype(float) if is_pandas_object(values) else array


def _compute_rms_error(
    source: FiniteSpace | None,
    exact: FloatArray,
    weights: FloatArray | None,
    averaged: bool,
    result: Any,
) -> Series:
    """`source` is the space of `exact`, and of an array of `weights`, if that is known."""
    if source is not None:
        exact = transfer_values(result.space, "exact", source, exact)
        if isinstance(weights, np.ndarray):
            weights = transfer_values(result.space, "weights", source, weights)
    exact = align_to_space(result.space, "exact", exact)
    weights = align_to_space(result.space, "weights", weights)
    if result.space.terminal.shape != exact.shape:
        raise ValueError(f"exact has shape {exact.shape}, for {result.space.n_states} states")
    state_weights = ~result.space.terminal if weights is None else weights
    history = result.history if averaged else _get_history(result)
    error = np.sqrt(((history or result).v - exact) ** 2 @ state_weights / state_weights.sum())
    if history is None or averaged:
        return Series(error[1:].mean() if averaged else error, y_label="RMS error")
    return Series(error, history.at, history.unit, "RMS error")
