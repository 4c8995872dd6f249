"""`rl.save`, and a value function as a header and arrays."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np

from rlbook_lib.approximators.feature_vectors import PrecomputedFeatures
from rlbook_lib.approximators.features import Features
from rlbook_lib.approximators.linear import Linear
from rlbook_lib.approximators.mlp import MLP
from rlbook_lib.approximators.table import Table
from rlbook_lib.core.finite_horizon_policy import FiniteHorizonPolicy
from rlbook_lib.core.policy import Policy
from rlbook_lib.core.spaces import FiniteSpace
from rlbook_lib.policies.builder import ValidatedPolicy
from rlbook_lib.policies.callable import CallablePolicy
from rlbook_lib.policies.greedy import GreedyPolicy, GreedyTable
from rlbook_lib.policies.learned import GaussianPolicy, SoftmaxPolicy
from rlbook_lib.search.agent import SearchAgent
from rlbook_lib.serialization import archive
from rlbook_lib.serialization.archive import Arrays, Header
from rlbook_lib.serialization.learned_policies import CRITIC_PREFIX, split_policy
from rlbook_lib.serialization.models import ModelContent, serialise_model_content
from rlbook_lib.serialization.runs import serialise_run
from rlbook_lib.serialization.search_agents import serialise_agent
from rlbook_lib.serialization.specs import serialise_spec
from rlbook_lib.training.result import Result
from rlbook_lib.training.value_function import ValueFunction

type Savable = (
    Result
    | ValueFunction
    | GreedyPolicy
    | SoftmaxPolicy
    | GaussianPolicy
    | SearchAgent
    | ModelContent
)


def save(result: Savable, path: str | os.PathLike[str]) -> None:
    """Write a learner's result, a policy, a model or a solution to a file, for `rl.load`.

    A learner's result keeps its values, policy, log and history, and all that `resume=` needs, but
    not its environment. Its `value_function` or `policy` alone makes a smaller file, without a
    replay buffer. A solution includes its model. An existing file is replaced atomically, so a
    crash leaves it intact. A critic that is a PyTorch module is kept only for `resume=`.

    Parameters
    ----------
    result : Result, value function, policy, agent of `rl.alphazero`, MDP or solution
        What to save.
    path : str or path

    Raises
    ------
    ValueError
        If the run diverged.
    """
    archive.write_archive(path, *serialise(result))


def serialise(content: Savable) -> tuple[Header, Arrays]:
    """Return what `save` writes. The arrays are not copies."""
    if isinstance(content, GreedyTable) and content.greedy.spec.mdp is None:
        content = content.greedy  # It also chooses under action masks that training never saw.
    match content:
        case Result():
            return _serialise_result(content)
        case ValueFunction():
            return _serialise_value_function(content)
        case SearchAgent():
            return serialise_agent(content)
        case FiniteHorizonPolicy():
            raise TypeError("a policy from solve(horizon=) is saved with its solution; pass that")
        case SoftmaxPolicy() | GaussianPolicy():
            return _serialise_learned_policy(content, None)
        case GreedyPolicy(spec=spec, approximator_spec=layout, approximator=q):
            header, arrays = _serialise_value_function(ValueFunction(spec, layout, q, "q", 1.0))
            return header | {"content": "greedy policy"}, arrays
    if (serialised := serialise_model_content(content)) is None:
        raise TypeError(
            "result must be a learner's result, a value function, a policy that is not code, an "
            f"MDP or a solution, not a {type(content).__name__}; the call is rl.save(result, path)"
        )
    return serialised


def _serialise_result(result: Result) -> tuple[Header, Arrays]:
    if result.diverged_at is not None:
        raise ValueError(
            f"result diverged at step {result.diverged_at:,}, so its weights are invalid"
        )
    policy = result.parameterised_policy
    function = result.value_function if result.has_value_function else None
    if policy is not None:
        header, arrays = _serialise_learned_policy(policy, function)
    elif function is not None:
        header, arrays = _serialise_value_function(function)
    else:
        raise TypeError("result has neither a value function nor a parameterised policy to save")
    return header | {"content": "result", "run": serialise_run(result, arrays)}, arrays


def _serialise_learned_policy(
    policy: SoftmaxPolicy | GaussianPolicy, critic: ValueFunction | None
) -> tuple[Header, Arrays]:
    outputs, entry, policy_arrays = split_policy(policy)
    header, arrays = _serialise_value_function(outputs)
    header |= {"content": "learned policy", "learned_policy": entry, "critic": None}
    if critic is not None and isinstance(critic.approximator, Table | Linear | MLP):
        header["critic"], critic_arrays = _serialise_value_function(critic)
        arrays |= {CRITIC_PREFIX + name: array for name, array in critic_arrays.items()}
    return header, arrays | policy_arrays


def _serialise_value_function(function: ValueFunction) -> tuple[Header, Arrays]:
    header, arrays = serialise_spec(function.spec)
    q: Any = function.approximator
    hidden, weights = function.approximator_spec.hidden, q.w
    header |= {
        "content": "value function",
        "of": function.of,
        "gamma": function.gamma,
        "outputs": function.approximator_spec.n_outputs,
        "features": _serialise_features(function, arrays),
        "hidden": None if hidden is None else list(hidden),
        "module": None,
        "policy": _serialise_policy(function.evaluated_policy, arrays),
    }
    if not isinstance(q, Table | Linear | MLP):
        header["module"] = {
            "shape": list(q.input_format.shape),
            "dense": q.input_format.is_dense,
            "tensors": q.get_tensor_layout(),
            "output_scale": q.output_scale,
        }
        weights = weights[:-1]
    if function.of == "v" and (function.spec.mdp is not None or "q" in vars(function)):
        arrays["q"] = function.q
    return header, arrays | {"weights": weights}


def _serialise_features(function: ValueFunction, arrays: Arrays) -> Header | None:
    features = function.approximator_spec.features
    if features is None:
        return None
    if isinstance(features, Features):
        return asdict(features)
    q: Any = function.approximator
    if not isinstance(q.x, PrecomputedFeatures):
        return {"kind": "function", "size": q.x.size}
    action_axis = (q.x.rows_per_state,) if q.x.rows_per_state > 1 else ()
    arrays["features"] = q.x.to_dense().reshape(-1, *action_axis, q.x.size)
    return {"kind": "matrix"}


def _serialise_policy(policy: ValidatedPolicy | None, arrays: Arrays) -> str | None:
    if policy is None:
        return None
    if isinstance(policy, CallablePolicy):
        source = policy.source
        if isinstance(source, str):
            return "uniform"
        if not (isinstance(source, Policy) and _are_spaces_equal(source.space, policy.spec.space)):
            return "function"
        policy = source
    arrays["policy"] = policy.probabilities
    return "table"


def _are_spaces_equal(first: FiniteSpace, second: FiniteSpace | None) -> bool:
    return (
        second is not None
        and tuple(first.actions) == tuple(second.actions)
        and first.states == second.states
        and np.array_equal(first.available, second.available)
    )
