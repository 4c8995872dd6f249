"""The exact policy gradient of a softmax policy, with its advantages and natural gradient."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rlbook_lib.core import checks
from rlbook_lib.core.alignment import align_to_space
from rlbook_lib.core.feature_matrix import FeaturesLike, build_feature_matrix
from rlbook_lib.core.mdp import MDP
from rlbook_lib.core.policy import Policy
from rlbook_lib.core.tables import TableDisplayMixin, TextTable
from rlbook_lib.core.types import FloatArray
from rlbook_lib.planning.backups import build_chain, compute_row_indices, validate_mdp
from rlbook_lib.planning.evaluation import classify_states, evaluate
from rlbook_lib.planning.graph import find_descendants
from rlbook_lib.planning.linear_systems import solve_linear
from rlbook_lib.planning.results import Evaluation


@dataclass(frozen=True, repr=False, eq=False)
class PolicyGradient(TableDisplayMixin):
    """The objective J(θ) of a softmax policy, and its derivatives.

    Attributes
    ----------
    theta : ndarray
        The parameters, in the shape of `gradient` and `natural_gradient`.
    features : ndarray or None
        X[state, feature] or X[state, action, feature]. None for a table.
    evaluation : Evaluation
        The policy's values, `v` and `q`.
    visits : ndarray
        η(s) = Σₜ γᵗ Pr(Sₜ = s). At γ = 1 it is 0 for a state after which every reward is 0,
        where the count may be infinite and does not affect the gradient.
    """

    theta: FloatArray
    features: FloatArray | None
    evaluation: Evaluation
    visits: FloatArray

    @property
    def policy(self) -> Policy:
        """The softmax policy."""
        return self.evaluation.policy

    @property
    def objective(self) -> float:
        """J(θ), the expected value of the start state."""
        return self.evaluation.start_value

    @cached_property
    def advantage(self) -> FloatArray:
        """q(s, a) − v(s), with 0 where the action is unavailable or has no finite value."""
        differences = self.evaluation.q - self.evaluation.v[:, None]
        return np.where(np.isfinite(differences), differences, 0.0)

    @cached_property
    def gradient(self) -> FloatArray:
        """∇J = Σ η(s) π(a | s) A(s, a) ∇ log π(a | s)."""
        # Advantages have mean 0 under π, so these are the derivatives at the logits.
        derivatives, X = self._pair_visits * self.advantage, self.features
        if X is None:
            return derivatives
        return derivatives.T @ X if X.ndim == 2 else np.einsum("sa,sai->i", derivatives, X)

    @cached_property
    def scores(self) -> FloatArray:
        """∇ log π(a | s), as [state, action, parameter], with `theta` flattened."""
        n_states, n_actions = self.advantage.shape
        checks.check_memory_limit("the scores", 16 * n_states * n_actions * self.theta.size)
        X: FloatArray
        if self.features is None:
            X = np.eye(self.theta.size).reshape(n_states, n_actions, -1)
        elif self.features.ndim == 2:
            X = np.einsum("ab,si->sabi", np.eye(n_actions), self.features)
            X = X.reshape(n_states, n_actions, -1)
        else:
            X = self.features
        scores = X - np.einsum("sa,sai->si", self.policy.probabilities, X)[:, None]
        return scores * self.evaluation.space.available[..., None]

    @cached_property
    def fisher(self) -> FloatArray:
        """The Fisher matrix F = Σ η(s) π(a | s) ∇ log π ∇ log πᵀ, with `theta` flattened."""
        weighted = self._weight_scores()
        return weighted.T @ weighted

    @cached_property
    def natural_gradient(self) -> FloatArray:
        """F⁺ ∇J. For a table it is the advantage, less its mean over the actions of each state."""
        if self.features is None:
            is_taken = self._pair_visits > 0
            counts = np.maximum(is_taken.sum(axis=1, keepdims=True), 1)
            means = (self.advantage * is_taken).sum(axis=1, keepdims=True) / counts
            return (self.advantage - means) * is_taken
        # F w = ∇J are the normal equations of this regression, which is better conditioned.
        targets = (np.sqrt(self._pair_visits) * self.advantage).ravel()
        return np.linalg.lstsq(self._weight_scores(), targets)[0].reshape(self.theta.shape)

    @property
    def _pair_visits(self) -> FloatArray:
        return self.visits[:, None] * self.policy.probabilities

    def _weight_scores(self) -> FloatArray:
        return (np.sqrt(self._pair_visits)[..., None] * self.scores).reshape(-1, self.theta.size)

    def to_table(self) -> TextTable:
        theta, gradient = self.theta.ravel(), self.gradient.ravel()
        return TextTable.build_abridged(
            f"Policy gradient at J = {self.objective:.6g}",
            ["index", "theta", "gradient"],
            len(theta),
            lambda index: [index, theta[index], gradient[index]],
        )


def policy_gradient(
    mdp: MDP, theta: ArrayLike = 0.0, *, features: FeaturesLike | None = None
) -> PolicyGradient:
    """Compute the gradient of the start state's value under a softmax policy, from the model.

    Parameters
    ----------
    mdp : MDP
    theta : float or array, default 0
        The policy's parameters, or one number for all. They are shaped like a learned policy's
        `w`: the logits [state, action] for a table, [action, feature] for features of states, and
        [feature] for features of states and actions together.
    features : one of `rl.features`, function of the state or array, optional
        The logits are linear in these. The default is a table, unless the states are aliased.

    Returns
    -------
    PolicyGradient
        `objective`, `gradient`, `natural_gradient`, `advantage`, `visits`, `scores`, `fisher`,
        `policy` and `evaluation`.

    Raises
    ------
    ValueError
        If `theta` has another shape.
    EndlessError
        If γ is 1 and a start state has no finite value.
    """
    features = validate_mdp(mdp).default_features if features is None else features
    X = None if features is None else build_feature_matrix(mdp, features)
    parameters = _validate_theta(mdp, X, theta)
    logits = parameters if X is None else X @ parameters.T
    logits = np.where(mdp.available | mdp.terminal[:, None], logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    policy = Policy(mdp, weights / weights.sum(axis=1, keepdims=True))
    return PolicyGradient(parameters, X, evaluate(mdp, policy), _count_visits(mdp, policy))


def _validate_theta(mdp: MDP, X: FloatArray | None, theta: ArrayLike) -> FloatArray:
    shape: tuple[int, ...] = mdp.available.shape
    axes = "[state, action]"
    if X is None:
        theta = align_to_space(mdp, "theta", theta)
    elif X.ndim == 2:
        shape, axes = (mdp.n_actions, X.shape[1]), "[action, feature]"
    else:
        shape, axes = X.shape[2:], "[feature]"
    parameters = checks.validate_finite_array("theta", theta)
    if parameters.ndim == 0:
        return np.full(shape, parameters)
    if parameters.shape not in (shape, (np.prod(shape),)):
        raise ValueError(f"theta has shape {parameters.shape}, but {axes} is {shape}")
    return parameters.reshape(shape)


def _count_visits(mdp: MDP, policy: Policy) -> FloatArray:
    """Solve η = start + γ 𝒫ᵀ η."""
    chain = build_chain(mdp, policy)
    zero_valued, _ = classify_states(mdp, policy, chain)
    is_counted = find_descendants(chain, mdp.start > 0) & ~zero_valued
    source, target = compute_row_indices(chain), chain.successor
    weight = mdp.gamma * chain.probability * (is_counted[source] & is_counted[target])
    (visits,) = solve_linear(target, source, weight, (mdp.start * is_counted)[np.newaxis])
    return np.maximum(visits, 0.0) * is_counted
