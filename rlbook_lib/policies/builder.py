"""From a policy as a user gives it to one that an algorithm can sample."""

from collections.abc import Mapping

from rlbook_lib.core import checks
from rlbook_lib.core.finite_horizon_policy import check_stationary
from rlbook_lib.core.policy import Policy, PolicyLike, as_policy
from rlbook_lib.core.protocols import ActionDistribution
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.policies.callable import CallablePolicy
from rlbook_lib.policies.greedy import GreedyPolicy, GreedySampler
from rlbook_lib.policies.learned import SoftmaxPolicy
from rlbook_lib.policies.tabular import build_tabular_sampler
from rlbook_lib.policies.uniform import UniformSampler

type ValidatedPolicy = Policy | CallablePolicy


def validate_policy(
    spec: EnvironmentSpec, policy: PolicyLike, name: str = "policy"
) -> ValidatedPolicy:
    """Tabulate `policy` where that is safe, and otherwise wrap it to be called in each state."""
    check_stationary(name, policy)
    if isinstance(policy, CallablePolicy) and policy.spec is spec:
        return policy
    if spec.mdp is not None:
        return as_policy(spec.mdp, policy, name)
    if callable(policy) or isinstance(policy, Mapping):
        return CallablePolicy(spec, policy, name)
    # An environment's action masks are not known in advance, so "uniform" is not tabulated there.
    if isinstance(policy, str) and (spec.space is None or spec.has_observed_masks):
        checks.validate_choice(f"{name}, as a string,", policy, ["uniform"])
        return CallablePolicy(spec, policy, name)
    if spec.space is not None:
        return as_policy(spec.space, policy, name)
    hint = "; pass its .policy" if hasattr(policy, "policy") else ""
    raise TypeError(
        f"{name} must be a function of the state or 'uniform', not "
        f"{checks.format_value(policy)}{hint}"
    )


def build_sampler(spec: EnvironmentSpec, policy: ValidatedPolicy) -> ActionDistribution:
    """Return the fastest sampler of `policy`."""
    if isinstance(policy, Policy):
        return build_tabular_sampler(policy.probabilities)
    source = policy.source
    if isinstance(source, GreedyPolicy) and source.is_compatible(spec):
        return GreedySampler(source.q)
    if isinstance(source, SoftmaxPolicy):
        logits = GreedyPolicy(source.spec, source.approximator_spec, source.approximator)
        if logits.is_compatible(spec):
            return GreedySampler(logits.q) if source.is_deterministic else source.build_sampler()
    return UniformSampler(spec.actions.available) if isinstance(source, str) else policy
