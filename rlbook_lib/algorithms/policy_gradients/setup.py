"""The parts of a policy-gradient run, built in order from its options."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator

from rlbook_lib.algorithms.deep_q.networks import DEFAULT_HIDDEN, apply_network_defaults
from rlbook_lib.algorithms.policy_gradients.actor import Actor, DifferentiablePolicy, build_actor
from rlbook_lib.algorithms.policy_gradients.critic import Critic
from rlbook_lib.approximators import features
from rlbook_lib.approximators.builder import ExampleStates
from rlbook_lib.approximators.feature_vectors import PrecomputedFeatures
from rlbook_lib.approximators.linear import Linear
from rlbook_lib.approximators.mlp import MLP
from rlbook_lib.core import checks
from rlbook_lib.core.action_spaces import ActionSpace, BoxActionSpace
from rlbook_lib.core.external_types import TorchModule
from rlbook_lib.core.protocols import Approximator
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.types import IntArray
from rlbook_lib.environments.adapters import EnvironmentLike, build_any_task
from rlbook_lib.environments.gymnasium_spaces import ImageFormat, get_image_format
from rlbook_lib.environments.task import Task
from rlbook_lib.policies.learned import GaussianPolicy, SoftmaxPolicy, build_output_spec
from rlbook_lib.training import schedules
from rlbook_lib.training.config import Options, TrainingConfig, build_config
from rlbook_lib.training.episode_monitor import EpisodeMonitor, build_monitor
from rlbook_lib.training.history import History
from rlbook_lib.training.log import TrainingLog
from rlbook_lib.training.recorders import finish_snapshots
from rlbook_lib.training.result import Result
from rlbook_lib.training.runner import run_training
from rlbook_lib.training.schedules import ScheduleLike, build_step_size_rate
from rlbook_lib.training.setup import (
    build_training_task,
    build_value_function,
    get_schedule_time,
    make_example_getter,
    require_gamma,
)
from rlbook_lib.training.value_function import ValueFunction

# A Gaussian's mean spans ±1, a narrower range than that of a logit.
_GAUSSIAN_RATE_FACTOR = 0.25
# The budget for each feature beyond which `DefaultRates.linear` may shrink.
_REFERENCE_BUDGETS = {"episodes": 100, "steps": 2000}


class DefaultRates(NamedTuple):
    """Initial step sizes.

    `linear` is the change in a linear policy's output, `network` that in a network's weights, and
    `critic` the fraction of the critic's error that one update corrects.

    With `shrinks_with_budget`, `linear` is reduced for a long run, in which noise of about
    α √updates would saturate the policy.
    """

    linear: float
    network: float
    critic: float
    shrinks_with_budget: bool = False


@dataclass(frozen=True)
class PolicySetup:
    """`gradient_gamma` is the factor by which each step's gradient is weighted below the last."""

    config: TrainingConfig
    task: Task[ActionSpace]
    options: Options
    rates: DefaultRates
    gamma: float
    gradient_gamma: float
    policy: SoftmaxPolicy | GaussianPolicy
    actor: Actor
    monitor: EpisodeMonitor
    time: IntArray
    get_example_states: ExampleStates
    rng: Generator


def build_policy_setup(
    method: str,
    world: EnvironmentLike,
    options: Options,
    network: TorchModule | None,
    *,
    alpha: ScheduleLike | None,
    optimiser: str | None,
    entropy_coefficient: float,
    discount_gradient: bool,
    rates: DefaultRates,
    needs_episode_ends: bool = False,
) -> PolicySetup:
    """Validate the parameters, and build the environment monitor and the actor."""
    config = build_config(method, options)
    entropy_weight = checks.validate_number("entropy_coefficient", entropy_coefficient, 0)
    is_discounted = checks.validate_boolean("discount_gradient", discount_gradient)
    is_network = network is not None or options.get("hidden") is not None
    uses_rmsprop = _select_optimiser(optimiser, alpha, is_network) == "rmsprop"
    image = get_image_format(world) if is_network and options.get("features") is None else None
    if is_network:
        options = apply_network_defaults(options, network, image)

    task = build_any_task(
        world, options.get("gamma"), options.get("time_limit"), config.may_compile
    )
    if not isinstance(task.spec.actions, BoxActionSpace):
        task = build_training_task(config, cast("Task", task), options, is_control=True)
    gamma, rng = require_gamma(task.gamma), np.random.default_rng(config.seed)
    get_example_states = make_example_getter(task)
    policy = _build_policy(task, options, network, image, get_example_states, rng)
    outputs = policy.approximator
    monitor = build_monitor(config, task, outputs.w, needs_episode_ends=needs_episode_ends)
    time = get_schedule_time(config, monitor)

    n_outputs = policy.approximator_spec.n_outputs
    if alpha is None:
        start = rates.network
        if not is_network:
            start = rates.linear / _estimate_feature_sum(outputs, get_example_states)
        if not is_network and rates.shrinks_with_budget:
            reference_budget = _REFERENCE_BUDGETS[config.unit] * len(outputs.w) / n_outputs
            start *= min(1.0, math.sqrt(reference_budget / config.budget))
        if isinstance(policy, GaussianPolicy):
            start *= _GAUSSIAN_RATE_FACTOR
        alpha = schedules.linear(start)
    rate = build_step_size_rate("alpha", alpha, time, config.budget)
    sampler: DifferentiablePolicy = policy.build_sampler()
    actor = build_actor(sampler, outputs, n_outputs, entropy_weight, rate, uses_rmsprop)
    return PolicySetup(
        config=config,
        task=task,
        options=options if network is None else options | {"hidden": DEFAULT_HIDDEN},
        rates=rates,
        gamma=gamma,
        gradient_gamma=gamma if is_discounted else 1.0,
        policy=policy,
        actor=actor,
        monitor=monitor,
        time=time,
        get_example_states=get_example_states,
        rng=rng,
    )


def build_critic(setup: PolicySetup, alpha: ScheduleLike | None) -> tuple[ValueFunction, Critic]:
    """Build v̂ on the policy's features, or as a table if those depend on the action."""
    options, outputs = setup.options.copy(), setup.policy.approximator
    options.pop("initial", None)
    x = outputs.x if isinstance(outputs, Linear) else None
    if isinstance(x, PrecomputedFeatures) and x.rows_per_state > 1:
        options["features"] = features.one_hot()
    spec = _get_discrete_spec(setup.task.spec, 1)
    function = build_value_function(
        spec, setup.gamma, options, setup.get_example_states, setup.rng, of="v"
    )
    v, is_normalised = function.approximator, alpha is None
    if alpha is None:
        alpha = schedules.linear(setup.rates.critic, setup.rates.critic / 20)
    rate = build_step_size_rate("critic_alpha", alpha, setup.time, setup.config.budget)
    return function, Critic(v, rate, is_normalised, _clear_output_layer(v), np.zeros(2))


def train_policy[*Arguments](
    setup: PolicySetup,
    function: ValueFunction | None,
    loop: Callable[[EpisodeMonitor, *Arguments, Generator], None],
    arguments: tuple[*Arguments],
) -> Result:
    """Run `loop(env, *arguments, rng)` for the whole budget, and assemble the result."""

    def assemble(log: TrainingLog) -> Result:
        recorder, history = setup.monitor.recorder, None
        if (snapshots := finish_snapshots(recorder)) is not None:
            times = recorder.interval * np.arange(len(snapshots))
            history = History(setup.policy, log.unit, times, snapshots)
        return Result(log, function, history, setup.policy)

    config, task, monitor = setup.config, setup.task, setup.monitor
    return run_training(config, task, monitor, loop, arguments, setup.rng, assemble)


def _select_optimiser(optimiser: str | None, alpha: ScheduleLike | None, is_network: bool) -> str:
    if optimiser is None:
        return "rmsprop" if alpha is None or is_network else "sgd"
    optimiser = checks.validate_choice("optimiser", optimiser, ["rmsprop", "sgd"])
    if optimiser == "sgd" and alpha is None:
        raise ValueError("optimiser='sgd' needs alpha=, since its steps have the reward's units")
    return optimiser


def _get_discrete_spec(spec: EnvironmentSpec[ActionSpace], n_outputs: int) -> EnvironmentSpec:
    if isinstance(spec.actions, BoxActionSpace):
        return build_output_spec(spec, n_outputs)
    return cast("EnvironmentSpec", spec)


def _build_policy(
    task: Task[ActionSpace],
    options: Options,
    module: TorchModule | None,
    image: ImageFormat | None,
    get_example_states: ExampleStates,
    rng: Generator,
) -> SoftmaxPolicy | GaussianPolicy:
    actions = task.spec.actions
    n_outputs = 2 * actions.dimension if isinstance(actions, BoxActionSpace) else len(actions)
    spec = _get_discrete_spec(task.spec, n_outputs)
    if module is not None and options.get("initial") is not None:
        raise ValueError("give either network= or initial=, as a module has its own weights")
    function = build_value_function(spec, task.gamma, options, get_example_states, rng)
    outputs = function.approximator
    if module is not None:
        from rlbook_lib.approximators import torch_network

        assert isinstance(outputs, MLP)
        layout = torch_network.InputFormat(image.shape if image else (outputs.x.size,), False)
        seed = int(rng.integers(2**31))
        values = torch_network.build_module_values(module, outputs.x, layout, outputs.actions, seed)
        outputs = cast("Approximator", values)
    elif options.get("initial") is None:
        _clear_output_layer(outputs)
    if isinstance(actions, BoxActionSpace):
        box_spec = EnvironmentSpec(task.spec.states, actions)
        return GaussianPolicy(box_spec, function.approximator_spec, outputs)
    return SoftmaxPolicy(spec, function.approximator_spec, outputs)


def _clear_output_layer(approximator: Approximator) -> int:
    """Set a network's outputs to 0. Return the index of its first output weight."""
    if not isinstance(approximator, MLP):
        return 0
    n_inputs, n_outputs = approximator.layers.sizes[-2:].tolist()
    start = len(approximator.w) - (n_inputs + 1) * n_outputs
    approximator.w[start:] = 0.0
    return start


def _estimate_feature_sum(outputs: Approximator, get_example_states: ExampleStates) -> float:
    """Return the largest ‖x‖₁: RMSProp moves every active weight by about α."""
    if not isinstance(outputs, Linear):
        return 1.0
    if isinstance(outputs.x, PrecomputedFeatures):
        rows = outputs.x.values
        return float(np.abs(rows).sum(axis=1).max()) or 1.0
    sums = [np.abs(outputs.get_gradient(state, 0)[2]).sum() for state in get_example_states()]
    return float(max(sums)) or 1.0
