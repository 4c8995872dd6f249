"""The actor: a parameterised policy, with the optimiser that ascends its gradient."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from rlbook_lib.approximators.divergence import check_magnitude
from rlbook_lib.core import checks
from rlbook_lib.core.protocols import ActionSampler, Approximator, Rate
from rlbook_lib.core.types import Action, BoolArray, FloatArray, IntArray, SparseVector, State
from rlbook_lib.jit import compilable, kernel

RMSPROP_DECAY = 0.999
# The fraction of a weight's updates that its average spans, until `RMSPROP_DECAY` limits that. The
# first gradients can be thousands of times the later ones, so their terms must decay faster.
RMSPROP_WINDOW_GROWTH = 0.2


class DifferentiablePolicy(ActionSampler, Protocol):
    def differentiate(
        self,
        state: State,
        action: Action,
        score_weight: float,
        entropy_weight: float,
        gradient: FloatArray,
    ) -> None:
        """Write the gradient, at the outputs, of score_weight · log π + entropy_weight · H."""


@compilable
class SparseGradient(NamedTuple):
    """A sum of sparse vectors. `values` is 0 except at the first `size[0]` of `indices`."""

    values: FloatArray
    indices: IntArray
    is_listed: BoolArray
    size: IntArray


@compilable
class RMSProp(NamedTuple):
    """For each weight, the discounted sum of its squared gradients, and that of their weights.

    Both advance only when the weight has a gradient, so a step costs time in proportion to the
    active features. Empty arrays select plain gradient ascent.
    """

    squares: FloatArray
    totals: FloatArray


@compilable
class Actor(NamedTuple):
    """`policy` is a distribution over the outputs of `outputs`, whose weights are θ."""

    policy: DifferentiablePolicy
    outputs: Approximator
    entropy_weight: float
    alpha: Rate
    optimiser: RMSProp
    gradient: SparseGradient
    output_gradient: FloatArray

    def sample_action(self, state: State, rng: Generator) -> Action:
        return self.policy.sample_action(state, rng)

    def add_gradient(self, state: State, action: Action, discount: float, advantage: float) -> None:
        """g ← g + discount · (advantage · ∇ log π(action | state) + entropy_weight · ∇H)."""
        weight, derivatives = check_magnitude(discount * advantage), self.output_gradient
        self.policy.differentiate(
            state, action, weight, discount * self.entropy_weight, derivatives
        )
        for output in range(len(derivatives)):
            if derivatives[output] != 0:
                term = self.outputs.get_gradient(state, output)
                _add_term(self.gradient, derivatives[output], term)

    def apply_gradient(self) -> None:
        """θ ← θ + α g, with g scaled by RMSProp if that is used; then g ← 0."""
        _ascend(self.outputs.w, self.gradient, self.optimiser, self.alpha.get_value())


def build_actor(
    policy: DifferentiablePolicy,
    outputs: Approximator,
    n_outputs: int,
    entropy_weight: float,
    alpha: Rate,
    uses_rmsprop: bool,
) -> Actor:
    size = len(outputs.w)
    checks.check_memory_limit(f"the gradient of {size:,} weights", 29 * size)
    gradient = SparseGradient(
        np.zeros(size), np.zeros(size, np.int32), np.zeros(size, bool), np.zeros(1, np.int64)
    )
    optimiser = RMSProp(np.zeros(size * uses_rmsprop), np.zeros(size * uses_rmsprop))
    return Actor(policy, outputs, entropy_weight, alpha, optimiser, gradient, np.zeros(n_outputs))


@kernel(allocates=False)
def _add_term(gradient: SparseGradient, scale: float, term: SparseVector) -> None:
    offset, indices, values = term
    count = gradient.size[0]
    for k in range(len(indices)):
        i = offset + indices[k]
        gradient.values[i] += scale * values[k]
        if not gradient.is_listed[i]:
            gradient.is_listed[i], gradient.indices[count] = True, i
            count += 1
    gradient.size[0] = count


@kernel(allocates=False)
def _ascend(w: FloatArray, gradient: SparseGradient, optimiser: RMSProp, alpha: float) -> None:
    squares, totals = optimiser.squares, optimiser.totals
    for k in range(gradient.size[0]):
        i = gradient.indices[k]
        g, gradient.values[i], gradient.is_listed[i] = gradient.values[i], 0.0, False
        if len(squares) and g != 0:
            decay = min(RMSPROP_DECAY, 1 - (1 - RMSPROP_WINDOW_GROWTH) / max(totals[i], 1.0))
            squares[i], totals[i] = decay * squares[i] + g * g, decay * totals[i] + 1
            # No constant is added to the divisor, since it would have the reward's units.
            g = g / math.sqrt(squares[i] / totals[i]) if squares[i] > 1e-300 else 0.0
        w[i] += check_magnitude(alpha * g)
    gradient.size[0] = 0
