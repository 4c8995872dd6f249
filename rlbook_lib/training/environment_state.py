"""The state that an environment carries from one episode to the next, and its description."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rlbook_lib.core.action_spaces import (
    ActionSpace,
    BoxActionSpace,
    DiscreteActionSpace,
    ObservedActionMasks,
)
from rlbook_lib.core.spec import EnvironmentSpec
from rlbook_lib.core.state_spaces import BoxStateSpace, FiniteStateSpace, StateSpace
from rlbook_lib.core.types import Label
from rlbook_lib.environments.task import Task
from rlbook_lib.training.settings import make_mismatch_error
from rlbook_lib.training.state import ENVIRONMENT_KEY, GeneratorState, TrainingState

_GENERATOR_KEY, _MASKS_KEY = f"{ENVIRONMENT_KEY}.np_random", f"{ENVIRONMENT_KEY}.action_masks"


def describe_environment(task: Task[ActionSpace]) -> dict[str, Any]:
    """Return what must not change when a run is resumed. A count is None if it does not apply."""
    states, actions, space = task.spec.states, task.spec.actions, task.spec.space
    return {
        "states": None if space is None else space.n_states,
        "coordinates": len(states.low) if isinstance(states, BoxStateSpace) else None,
        "actions": len(actions) if isinstance(actions, DiscreteActionSpace) else None,
        "gamma": task.gamma,
        "time_limit": task.time_limit,
    }


def check_same_environment(
    task: Task[ActionSpace],
    earlier: Mapping[str, Any],
    earlier_spec: EnvironmentSpec[ActionSpace] | None,
) -> None:
    current = describe_environment(task)
    shapes = _format_shape(current), _format_shape(earlier)
    if shapes[0] != shapes[1]:
        raise ValueError(f"world has {shapes[0]}, but the environment of resume had {shapes[1]}")
    for name in ("gamma", "time_limit"):
        if current[name] != earlier[name]:
            raise make_mismatch_error(name, current[name], earlier[name])
    if earlier_spec is None:
        return
    for name in ("states", "actions"):
        space, earlier_space = getattr(task.spec, name), getattr(earlier_spec, name)
        if isinstance(space, BoxStateSpace | BoxActionSpace):
            # The tolerance accepts bounds that differ only by Gymnasium's float32 rounding.
            new, old = (np.ravel([box.low, box.high]) for box in (space, earlier_space))
            if new.shape != old.shape or not np.allclose(new, old, rtol=1e-6, atol=0):
                raise ValueError(f"the {name} of world have other bounds than in resume")
        elif _list_labels(space) != _list_labels(earlier_space):
            raise ValueError(f"the {name} of world have other labels, or order, than in resume")


def _list_labels(space: StateSpace | ActionSpace) -> tuple[Label, ...]:
    if isinstance(space, FiniteStateSpace):
        return tuple(space.space.states)
    return tuple(space.labels) if isinstance(space, DiscreteActionSpace) else ()


def export_environment_generators(world: object) -> dict[str, GeneratorState]:
    generator = _get_gymnasium_generator(world)
    return {} if generator is None else {_GENERATOR_KEY: generator.bit_generator.state}


def export_action_masks(spec: EnvironmentSpec[ActionSpace]) -> dict[str, NDArray[Any]]:
    """A result's values depend on the masks of states that a resumed run may not visit again."""
    if spec.space is None or not spec.has_observed_masks:
        return {}
    return {_MASKS_KEY: spec.space.available}


def restore_environment(
    world: object, task: Task[ActionSpace], rng: Generator, state: TrainingState
) -> None:
    """Call this once `rng` has been restored."""
    if _GENERATOR_KEY in state.generators and _get_gymnasium_generator(world) is not None:
        # The first reset seeds the environment, including any generator that is private to it.
        with _preserve_state(rng):
            task.env.reset(rng)
        if (generator := _get_gymnasium_generator(world)) is not None:
            generator.bit_generator.state = state.generators[_GENERATOR_KEY]
    actions, space = task.spec.actions, task.spec.space
    masks = actions.available if isinstance(actions, DiscreteActionSpace) else None
    if _MASKS_KEY in state.arrays and isinstance(masks, ObservedActionMasks) and space is not None:
        table = state.arrays[_MASKS_KEY]
        for index in np.flatnonzero((table != space.available).any(axis=1)).tolist():
            masks.observe_mask(index, table[index])


@contextmanager
def preserve_environment_generator(world: Any) -> Iterator[None]:
    """Let the body evaluate a policy in `world`, which seeds it, without affecting the run."""
    generator = _get_gymnasium_generator(world)
    if generator is None:
        yield
        return
    try:
        with _preserve_state(generator):
            yield
    finally:
        world.unwrapped.np_random = generator


@contextmanager
def _preserve_state(generator: Generator) -> Iterator[None]:
    state = generator.bit_generator.state
    try:
        yield
    finally:
        generator.bit_generator.state = state


def _get_gymnasium_generator(world: Any) -> Generator | None:
    """Return `np_random`, if it is of the kind that Gymnasium's `reset` creates."""
    gymnasium = sys.modules.get("gymnasium")
    if gymnasium is None or not isinstance(world, gymnasium.Env):
        return None
    generator = world.unwrapped.np_random
    is_standard = isinstance(generator, Generator) and (
        type(generator.bit_generator) is np.random.PCG64
    )
    return generator if is_standard else None


def _format_shape(description: Mapping[str, Any]) -> str:
    states = "states that are not listed"
    if description["states"] is not None:
        states = f"{description['states']:,} states"
    elif description["coordinates"] is not None:
        states = f"states of {description['coordinates']:,} coordinates"
    return f"{states} and {description['actions'] or 'continuous'} actions"
