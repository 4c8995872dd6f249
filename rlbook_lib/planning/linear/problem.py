"""Linear prediction on a known model, in matrix form.

X has a row of features for each state, D = diag(μ) weights the states, ‖v‖² = Σ μ(s) v(s)², and Π
projects a value vector onto the span of X in that norm. 𝒫 and ℛ belong to the evaluated policy.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlbook_lib.core import checks
from rlbook_lib.core.alignment import align_to_space
from rlbook_lib.core.feature_matrix import FeaturesLike, build_feature_matrix
from rlbook_lib.core.mdp import MDP
from rlbook_lib.core.policy import PolicyLike, as_policy
from rlbook_lib.core.types import FloatArray
from rlbook_lib.planning.backups import validate_mdp
from rlbook_lib.planning.distribution import on_policy_distribution
from rlbook_lib.planning.evaluation import evaluate
from rlbook_lib.planning.linear_systems import solve_linear


def compute_state_weights(
    mdp: MDP, policy: PolicyLike, weights: ArrayLike | None = None
) -> FloatArray:
    """Return μ: the normalised `weights`, or the on-policy distribution if they are None."""
    if weights is None:
        return on_policy_distribution(mdp, policy)
    if isinstance(weights, str):
        checks.validate_choice("weights, if it is a string,", weights, ["uniform"])
        weights = np.ones(mdp.n_states)
    mu = validate_state_array(mdp, "weights", weights)
    if (mu < 0).any():
        raise ValueError(
            f"weights gives state {mdp.states[mu.argmin()]!r} the negative weight {mu.min():g}"
        )
    if not mu.any():
        raise ValueError("weights must be above 0 for some state that is not terminal")
    return mu / mu.sum()


def validate_state_array(mdp: MDP, name: str, values: ArrayLike) -> FloatArray:
    """Return `values` as an array over the states, with zeros for the terminal ones."""
    array = checks.validate_finite_array(name, align_to_space(mdp, name, values))
    if array.shape != (mdp.n_states,):
        raise ValueError(
            f"{name} has shape {array.shape}, but needs a number for each of the "
            f"{mdp.n_states} states, terminal ones included"
        )
    array[mdp.terminal] = 0.0
    return array


class LinearProblem:
    """The problem of approximating v_π by Xw, with the exact error of any weights w.

    The three errors are mean squares under μ. Each takes one weight vector or a stack of them,
    such as a learner's `history.w`.

    Parameters
    ----------
    mdp : MDP
    policy : Policy, dict, function of the state, array or "uniform"
        The policy to evaluate.
    features : one of `rl.features`, function of the state or array
        The features of each state.
    behaviour : policy, optional
        Use this policy's state distribution as μ. It cannot be combined with `weights`.
    weights : array or "uniform", optional
        The state distribution μ, up to scale. By default it is the on-policy distribution.

    Attributes
    ----------
    X : ndarray
        The feature matrix [state, feature].
    mu : ndarray
        The state distribution μ.
    """

    def __init__(
        self,
        mdp: MDP,
        policy: PolicyLike,
        features: FeaturesLike,
        *,
        behaviour: PolicyLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        self.mdp, self.gamma = validate_mdp(mdp), mdp.gamma
        self.policy = as_policy(mdp, policy)
        if behaviour is not None and weights is not None:
            raise ValueError("behaviour and weights both set the state distribution; give one")
        sampling_policy = (
            self.policy if behaviour is None else as_policy(mdp, behaviour, "behaviour")
        )
        self.X = build_feature_matrix(mdp, features)
        if self.X.ndim != 2 or not self.X.size:
            raise ValueError(f"features has shape {self.X.shape}, but v̂ needs states × features")
        self.mu = compute_state_weights(mdp, sampling_policy, weights)

    @cached_property
    def true_values(self) -> FloatArray:
        """v_π. At γ = 1 it is NaN for a state with μ = 0 that has no finite value."""
        evaluation = evaluate(self.mdp, self.policy)
        evaluation.check_finite(np.flatnonzero(self.mu))
        return evaluation.v

    @cached_property
    def basis(self) -> FloatArray:
        """B, whose columns span the weights identifiable under μ, with XB orthonormal in ‖·‖."""
        visited = self.mu > 0
        weighted = np.sqrt(self.mu[visited])[:, None] * self.X[visited]
        _, singular_values, directions = np.linalg.svd(weighted, full_matrices=False)
        non_zero = singular_values > singular_values[0] * max(weighted.shape) * np.finfo(float).eps
        return directions[non_zero].T / singular_values[non_zero]

    @cached_property
    def _chain(self) -> tuple[Any, FloatArray]:
        return self.mdp.chain(self.policy)

    def values(self, w: ArrayLike) -> FloatArray:
        """Return Xw, the approximate value of each state."""
        w = np.asarray(w, dtype=float)
        if w.shape[-1:] != self.X.shape[1:]:
            raise ValueError(f"w has shape {w.shape}, but there are {self.X.shape[1]} features")
        return w @ self.X.T

    def nearest(self, v: ArrayLike) -> FloatArray:
        """Return the minimum-norm weights with Xw = Πv."""
        return (self._mask_unvisited(v) * self.mu) @ (self.X @ self.basis) @ self.basis.T

    def backup(self, v: FloatArray) -> FloatArray:
        """Return ℛ + γ𝒫v."""
        P, R = self._chain
        return R + self.gamma * (P @ v.reshape(-1, len(R)).T).T.reshape(v.shape)

    def mean_square(self, v: FloatArray) -> Any:
        """Return ‖v‖²."""
        return np.square(self._mask_unvisited(v)) @ self.mu

    def value_error(self, w: ArrayLike) -> Any:
        """Return the mean squared value error, ‖v_π − Xw‖²."""
        return self.mean_square(self.true_values - self.values(w))

    def bellman_error(self, w: ArrayLike) -> Any:
        """Return the mean squared Bellman error ‖δ̄‖², where δ̄ = ℛ + γ𝒫Xw − Xw."""
        v = self.values(w)
        return self.mean_square(self.backup(v) - v)

    def projected_bellman_error(self, w: ArrayLike) -> Any:
        """Return the MSPBE, ‖Πδ̄‖², which is zero exactly at the fixed points of TD(0)."""
        v = self.values(w)
        return self.mean_square(self.values(self.nearest(self.backup(v) - v)))

    def covariance(self) -> FloatArray:
        """Return C = XᵀDX."""
        return self.X.T @ (self.mu[:, None] * self.X)

    def compute_td_matrix(self, lam: float = 0.0) -> FloatArray:
        """Compute the matrix A of TD(λ). At λ = 0 it is XᵀD(I − γ𝒫)X.

        Its middle factor D(I − γ𝒫) is the key matrix of Sutton, Mahmood and White (2016).

        Parameters
        ----------
        lam : float, default 0
            The trace-decay parameter λ.

        Returns
        -------
        ndarray
            A. The expected update is stable if its eigenvalues have positive real parts.
        """
        return self.system(lam)[0]

    def system(
        self, lam: float = 0.0, *, orthonormal: bool = False
    ) -> tuple[FloatArray, FloatArray]:
        """Compute the linear system of TD(λ), whose expected update is α(b − Aw).

        Parameters
        ----------
        lam : float, default 0
            The trace-decay parameter λ.
        orthonormal : bool, default False
            Whether to use the features XB, with B = `basis`, instead of X.

        Returns
        -------
        A, b : ndarray
        """
        X = self.X @ self.basis if orthonormal else self.X
        traces: FloatArray = X.T * self.mu
        if checks.validate_fraction("lam", lam) == 1:
            return traces @ X, traces @ self._mask_unvisited(self.true_values)
        P, R = self._chain
        if lam > 0 and len(traces):
            source, successor = P.nonzero()
            probability = P[source, successor]
            traces = solve_linear(successor, source, probability * lam * self.gamma, traces)
        return traces @ (X - self.gamma * (P @ X)), traces @ R

    def _mask_unvisited(self, v: ArrayLike) -> FloatArray:
        # Multiplying a NaN by μ = 0 would not remove it.
        return np.where(self.mu > 0, v, 0.0)
