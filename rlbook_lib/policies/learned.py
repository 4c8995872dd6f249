"""Parameterised policies as users hold them: `result.policy` after a policy-gradient method."""

import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from rlbook_lib.approximators.builder import ApproximatorSpec
from rlbook_lib.core.action_spaces import (
    ActionSpace,
    BoxActionSpace,
    DiscreteActionSpace,
    validate_action_mask,
)
from rlbook_lib.core.external_types import PandasDataFrame
from rlbook_lib.core.policy import Policy, as_policy
from rlbook_lib.core.protocols import ActionSampler, Approximator
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.types import FloatArray, Label, State
from rlbook_lib.policies.distributions import compute_softmax, sample_categorical
from rlbook_lib.policies.gaussian import GaussianSampler, build_gaussian_sampler
from rlbook_lib.policies.softmax import SoftmaxSampler


def build_output_spec(spec: EnvironmentSpec[ActionSpace], n_outputs: int) -> EnvironmentSpec:
    """Return a spec on which an action-value function has `n_outputs` outputs in each state."""
    return EnvironmentSpec.from_states(spec.states, range(n_outputs))


@dataclass(frozen=True, eq=False, repr=False)
class ParameterisedPolicy[Actions: ActionSpace]:
    """A distribution over actions whose parameters are the outputs of `approximator`."""

    spec: EnvironmentSpec[Actions]
    approximator_spec: ApproximatorSpec
    approximator: Approximator
    is_deterministic: bool = field(default=False, kw_only=True)

    @property
    def w(self) -> FloatArray:
        """The weights: [state, output] for a table, [output, feature] if linear, else flat."""
        shape = self.approximator_spec.get_weight_shape(self.approximator)
        return self.approximator.w.reshape(shape)

    def with_weights(self, w: ArrayLike) -> Self:
        """Return this policy with other weights, shaped like `w`."""
        approximator = copy.deepcopy(self.approximator)
        approximator.w[:] = np.ravel(w)
        return replace(self, approximator=approximator)

    def to_deterministic(self) -> Self:
        """Return the policy that takes the most probable action, or the Gaussian's mean."""
        return replace(self, is_deterministic=True)

    @cached_property
    def _rng(self) -> Generator:
        return np.random.default_rng(0)


class SoftmaxPolicy(ParameterisedPolicy[DiscreteActionSpace]):
    """A learned policy for discrete actions: π(a | s) ∝ exp(logit), over the available actions.

    Calling it on a state samples an action. `to_deterministic()` gives the policy that takes the
    most probable action, and `w` has the weights.
    """

    def __call__(
        self, state: Label, rng: Generator | None = None, *, action_mask: ArrayLike | None = None
    ) -> Label:
        """Sample an action.

        Parameters
        ----------
        state : state
        rng : numpy.random.Generator, optional
            By default the policy uses a generator of its own, with seed 0.
        action_mask : array_like, optional
            `info["action_mask"]`, for an environment that gives one with each state.

        Returns
        -------
        hashable
            The label of the action.
        """
        probabilities = self._compute_probabilities(state, action_mask)
        if not probabilities.any():
            raise ValueError(f"state {state!r} is terminal, so it has no action")
        return self.spec.actions.labels[sample_categorical(probabilities, rng or self._rng)]

    def distribution(
        self, state: Label, *, action_mask: ArrayLike | None = None
    ) -> dict[Label, float]:
        """Return π(· | state).

        Parameters
        ----------
        state : state
        action_mask : array_like, optional
            `info["action_mask"]`, for an environment that gives one with each state.

        Returns
        -------
        dict
            The non-zero probabilities, by action label.
        """
        probabilities = self._compute_probabilities(state, action_mask).tolist()
        return {a: p for a, p in zip(self.spec.actions.labels, probabilities, strict=True) if p}

    @property
    def probabilities(self) -> FloatArray:
        """π(a | s) as an array [state, action], where the states are finite."""
        return self._tabulate().probabilities

    def to_dataframe(self) -> PandasDataFrame:
        """Return the columns state, action and probability, where the states are finite."""
        return self._tabulate().to_dataframe()

    def build_sampler(self) -> SoftmaxSampler:
        """Return a sampler of the softmax distribution, which shares this policy's weights."""
        actions = self.spec.actions
        return SoftmaxSampler(self.approximator, actions.available, np.zeros(len(actions)))

    def _tabulate(self) -> Policy:
        if self.spec.space is None:
            raise AttributeError(
                "the states of this environment cannot be listed; use .distribution(state)"
            )
        return as_policy(self.spec.space, self)

    def _compute_probabilities(self, state: Label, action_mask: ArrayLike | None) -> FloatArray:
        """Return zeros for a terminal state."""
        spec, n_actions = self.spec, len(self.spec.actions)
        encoded = spec.states.encode(state)
        if action_mask is not None:
            mask = validate_action_mask(action_mask, n_actions)
        else:
            spec.check_no_mask_required()
            mask = np.ones(n_actions, bool) if spec.space is None else spec.space.available[encoded]
        if not mask.any():
            return np.zeros(n_actions)
        values, offset = self.approximator.get_action_values(encoded)
        row = np.where(mask, values[offset : offset + n_actions], -np.inf).astype(float)
        if self.is_deterministic:
            return (np.arange(n_actions) == row.argmax()).astype(float)
        compute_softmax(row, row)
        return row

    def __repr__(self) -> str:
        if self.spec.mdp is not None and self.spec.mdp.n_states <= 10_000:
            return repr(self._tabulate())
        kind = "deterministic" if self.is_deterministic else "softmax"
        return f"A learned {kind} policy over {len(self.spec.actions):,} actions"


class GaussianDistribution(NamedTuple):
    """The mean and standard deviation of an action, in the environment's units and shape."""

    mean: Label
    std: Label


@dataclass(frozen=True, eq=False, repr=False)
class GaussianPolicy(ParameterisedPolicy[BoxActionSpace]):
    """A learned policy for continuous actions, whose coordinates are independent Gaussians.

    Calling it on a state samples an action. `to_deterministic()` gives the policy without noise,
    and `w` has the weights.

    Attributes
    ----------
    log_std : ndarray or None
        The log standard deviations, in units in which the bounds of an action are ±1. If it is
        None they depend on the state, and follow the means among the outputs.
    is_squashed : bool
        Whether tanh maps a sample into the bounds. Otherwise it is clipped.
    """

    log_std: FloatArray | None = None
    is_squashed: bool = False

    def __call__(self, state: Label, rng: Generator | None = None) -> Label:
        """Sample an action.

        Parameters
        ----------
        state : state
        rng : numpy.random.Generator, optional
            By default the policy uses a generator of its own, with seed 0.

        Returns
        -------
        float or ndarray
            The action, in the environment's own units and within its bounds.
        """
        scaled = self.build_sampler().sample_action(
            self.spec.states.encode(state), rng or self._rng
        )
        return self.spec.actions.decode(np.array(scaled))

    def distribution(self, state: Label) -> GaussianDistribution:
        """Return the mean and the standard deviation of the action in `state`.

        Parameters
        ----------
        state : state

        Returns
        -------
        GaussianDistribution
            `mean` and `std`, in the environment's own units. If the policy clips its samples, they
            are those of the Gaussian before clipping.
        """
        sampler, actions = self.build_sampler(), self.spec.actions
        sampler.compute_parameters(self.spec.states.encode(state))
        mean, std = sampler.mean, np.exp(sampler.log_std) * (not self.is_deterministic)
        if self.is_squashed:
            # The trapezoidal rule converges geometrically on a smooth integrand that decays.
            z = np.linspace(-8, 8, 641)
            weights, squashed = np.exp(-z * z / 2), np.tanh(mean + std * z[:, None])
            mean = np.average(squashed, 0, weights)
            std = np.sqrt(np.average((squashed - mean) ** 2, 0, weights))
        centre, half_width = actions.scaling.centre, actions.scaling.half_width
        return GaussianDistribution(
            actions.reshape(centre + half_width * mean), actions.reshape(half_width * std)
        )

    def build_sampler(self) -> GaussianSampler:
        """The sampler shares this policy's weights."""
        dimension = self.spec.actions.dimension
        return build_gaussian_sampler(
            self.approximator, dimension, self.log_std, self.is_squashed, self.is_deterministic
        )

    def build_sampler_for(self, spec: EnvironmentSpec[BoxActionSpace]) -> ActionSampler:
        """Return the fastest sampler for an environment that may not be the one of training."""
        own, other = self.spec.actions, spec.actions
        has_same_bounds = np.array_equal([own.low, own.high], [other.low, other.high])
        if has_same_bounds and self.spec.shares_tuple_states(spec):
            return self.build_sampler()
        return _ConvertingSampler(self, spec)

    def __repr__(self) -> str:
        kind = "squashed Gaussian" if self.is_squashed else "Gaussian"
        kind = "deterministic" if self.is_deterministic else kind
        return f"A learned {kind} policy for actions of dimension {self.spec.actions.dimension}"


@dataclass(frozen=True)
class _ConvertingSampler:
    """Calls `policy` with the user's form of each state of `spec`, and scales its action."""

    policy: GaussianPolicy
    spec: EnvironmentSpec[BoxActionSpace]

    def sample_action(self, state: State, rng: Generator) -> FloatArray:
        return self.spec.actions.encode(self.policy(self.spec.states.decode(state), rng))
