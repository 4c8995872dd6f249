"""From the options `features`, `hidden` and `initial` to an approximator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from rlbook_lib.approximators import features as feature_kinds
from rlbook_lib.approximators.encoders import Encoder, encode_point
from rlbook_lib.approximators.feature_vectors import (
    CallableFeatures,
    PrecomputedFeatures,
    allocate_feature_rows,
    build_encoded_features,
    compress_feature_matrix,
)
from rlbook_lib.approximators.features import Features
from rlbook_lib.approximators.linear import Linear
from rlbook_lib.approximators.mlp import build_mlp, validate_hidden_sizes
from rlbook_lib.approximators.table import Table
from rlbook_lib.approximators.views import MeanOfHeads
from rlbook_lib.core import checks
from rlbook_lib.core.alignment import align_to_space
from rlbook_lib.core.feature_matrix import (
    FeaturesLike,
    build_feature_matrix,
    compute_feature_vector,
)
from rlbook_lib.core.protocols import ActionValues, Approximator, FeatureVectors
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.state_spaces import BoxStateSpace, StateSpace
from rlbook_lib.core.types import FloatArray, IntArray, Label, State

type ExampleStates = Callable[[], Sequence[State]]
"""Returns some states of the environment, for what its spec leaves open."""

_DEFAULT_TILE_COUNTS = {1: 8, 2: 8, 3: 6, 4: 6, 5: 4, 6: 3, 7: 2, 8: 2}  # By dimension.


@dataclass(frozen=True)
class ApproximatorSpec:
    """All that determines an approximator but its weights. Without features it is a table."""

    features: FeaturesLike | None
    hidden: tuple[int, ...] | None
    n_outputs: int

    def get_weight_shape(self, q: Approximator) -> tuple[int, ...]:
        """Users see a table as [state, action], and a linear function as [action, feature]."""
        if isinstance(q, Table) and self.n_outputs > 1:
            return (-1, self.n_outputs)
        if isinstance(q, Linear) and len(q.w) > q.x.size:
            return (-1, q.x.size)
        return (len(q.w),)


def build_approximator_spec(
    spec: EnvironmentSpec,
    n_outputs: int,
    features: FeaturesLike | None,
    hidden: int | Sequence[int] | None,
    get_example_states: ExampleStates,
    is_online: bool,
) -> ApproximatorSpec:
    """Fill in the defaults: a table where the states are finite, and otherwise tile coding.

    If `is_online`, states beyond the examples may occur, so tiles continue past estimated bounds.
    """
    if callable(features) and getattr(features, "__module__", None) == feature_kinds.__name__:
        raise TypeError(f"features is a function of rl.features; call it: {features.__name__}(…)")
    if features is None and spec.mdp is not None:
        features = spec.mdp.default_features
    if spec.space is not None:
        if features is None and hidden is not None:
            features = feature_kinds.one_hot()
    elif features is None or isinstance(features, Features):
        is_estimated = _needs_estimated_bounds(spec.states, features)
        low, high = _get_bounds(spec.states, get_example_states, is_estimated)
        if features is None:
            features = (
                _make_default_tiles(len(low)) if hidden is None else feature_kinds.coordinates()
            )
        is_unbounded = is_online and is_estimated and features.kind == "tiles"
        features = replace(features.with_bounds(low, high), unbounded=is_unbounded)
    elif not callable(features):
        raise TypeError(
            "where the states are not finite, features must be one of rl.features or a function "
            f"of the state, not {type(features).__name__}"
        )
    return ApproximatorSpec(
        features, None if hidden is None else validate_hidden_sizes(hidden), n_outputs
    )


def build_approximator(
    spec: EnvironmentSpec,
    approximator_spec: ApproximatorSpec,
    initial: ArrayLike | None,
    get_example_states: ExampleStates,
    rng: Generator,
) -> Approximator:
    features = approximator_spec.features
    x = None if features is None else build_feature_vectors(spec, features, get_example_states)
    q = allocate_approximator(spec, approximator_spec, x, rng)
    if initial is not None:
        if features is None and spec.space is not None:
            initial = align_to_space(spec.space, "initial", initial)
        _set_initial_weights(q, approximator_spec, checks.validate_finite_array("initial", initial))
    return q


def allocate_approximator(
    spec: EnvironmentSpec,
    approximator_spec: ApproximatorSpec,
    x: FeatureVectors | None,
    rng: Generator,
) -> Approximator:
    """Return a table if `x` is None. The weights are zero, except that a network's are random."""
    n_outputs, hidden, actions = (
        approximator_spec.n_outputs,
        approximator_spec.hidden,
        spec.actions.available,
    )
    if x is None:
        assert spec.space is not None
        return Table(_allocate_weights(spec.space.n_states * n_outputs), n_outputs, actions)
    rows_per_state = x.rows_per_state if isinstance(x, PrecomputedFeatures) else 1
    if n_outputs % rows_per_state or (rows_per_state > 1 and hidden is not None):
        raise ValueError("features of states and actions together are for a linear q̂ only")
    if hidden is not None:
        return build_mlp(x, hidden, n_outputs, actions, rng)
    w = _allocate_weights(x.size * n_outputs // rows_per_state)
    return Linear(w, x, actions, np.zeros(n_outputs))


def get_action_value_view(q: Approximator, approximator_spec: ApproximatorSpec) -> ActionValues:
    """Return the q̂ to act on: the mean of both heads, if `q` has two."""
    n_actions = q.actions.n_actions
    return (
        MeanOfHeads(q, q.actions, np.zeros(n_actions))
        if approximator_spec.n_outputs > n_actions
        else q
    )


def build_feature_vectors(
    spec: EnvironmentSpec, features: FeaturesLike, get_example_states: ExampleStates
) -> FeatureVectors:
    """Return x(s) in the fastest form that the environment permits."""
    if isinstance(features, Features):
        if spec.space is not None:
            return features.precompute(spec.space)
        encoder = features.build_encoder()
        if spec.has_tuple_states:
            return build_encoded_features(encoder)
        indices, values = allocate_feature_rows(1, encoder.n_active)
        return CallableFeatures(
            encoder.size, partial(_encode_state, spec.states, encoder, indices[0], values[0])
        )
    if callable(features) and spec.mdp is None:
        # Without a model, the function is called only on states that occur.
        example = spec.states.decode(get_example_states()[0])
        return wrap_feature_function(
            spec, features, len(compute_feature_vector(features, example, None))
        )
    assert spec.space is not None
    return compress_feature_matrix(build_feature_matrix(spec.space, features))


def wrap_feature_function(
    spec: EnvironmentSpec, function: Callable[[Label], ArrayLike], size: int
) -> FeatureVectors:
    """Return x(s) from a user's function, which must return `size` numbers."""
    checks.check_memory_limit(f"{size:,} features", 8 * size)
    indices = np.arange(size, dtype=np.int32)
    return CallableFeatures(size, partial(_call_feature_function, spec.states, function, indices))


def _allocate_weights(size: int) -> FloatArray:
    checks.check_memory_limit(f"{size:,} weights", 8 * size)
    return np.zeros(size)


def _set_initial_weights(
    q: Approximator, approximator_spec: ApproximatorSpec, initial: FloatArray
) -> None:
    weights = q.w.reshape(approximator_spec.get_weight_shape(q))
    if initial.ndim == 0 and approximator_spec.hidden is not None:
        raise ValueError("a network cannot learn from equal weights; leave out initial=")
    if initial.ndim > 0 and initial.shape != weights.shape:
        raise ValueError(f"initial has shape {initial.shape}, but the weights {weights.shape}")
    weights[...] = initial


def _make_default_tiles(dimension: int) -> Features:
    if dimension not in _DEFAULT_TILE_COUNTS:
        raise ValueError(
            f"a state has {dimension} coordinates, too many for the default tile coding; "
            "give features= a function of the state, or use a network (hidden=, or rl.dqn)"
        )
    return feature_kinds.tiles(8, _DEFAULT_TILE_COUNTS[dimension])


def _needs_estimated_bounds(states: StateSpace, features: Features | None) -> bool:
    """Whether some bound is declared by neither the environment nor `features`."""
    box = states if isinstance(states, BoxStateSpace) else None
    has_low = (box is not None and np.isfinite(box.low).all()) or (
        features is not None and features.low is not None
    )
    has_high = (box is not None and np.isfinite(box.high).all()) or (
        features is not None and features.high is not None
    )
    return not (has_low and has_high)


def _get_bounds(
    states: StateSpace, get_example_states: ExampleStates, is_estimated: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the declared bounds, with twice the range of the examples in place of missing ones."""
    box = states if isinstance(states, BoxStateSpace) else None
    if box is not None and not is_estimated:
        return box.low, box.high
    points = np.array([states.get_coordinates(state) for state in get_example_states()])
    low, high = points.min(axis=0), points.max(axis=0)
    low, high = low - (high - low) / 2, high + (high - low) / 2
    if box is None:
        return low, high
    return np.where(np.isfinite(box.low), box.low, low), np.where(
        np.isfinite(box.high), box.high, high
    )


def _encode_state(
    states: StateSpace, encoder: Encoder, indices: IntArray, values: FloatArray, state: State
) -> tuple[IntArray, FloatArray]:
    point = states.get_point(state, len(encoder.low))
    indices, values = indices.copy(), values.copy()
    encode_point(encoder, point, np.empty(len(point)), indices, values)
    return indices, values


def _call_feature_function(
    states: StateSpace, function: Callable[[Label], ArrayLike], indices: IntArray, state: State
) -> tuple[IntArray, FloatArray]:
    return indices, compute_feature_vector(function, states.decode(state), len(indices)).copy()
