"""Call an algorithm's loop until its budget is spent, compiled if possible."""

import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from rlbook_lib.approximators.divergence import MAX_UPDATE_MAGNITUDE, DivergenceError
from rlbook_lib.core.action_spaces import ActionSpace
from rlbook_lib.environments.compiled_simulator import NotCompiledWarning
from rlbook_lib.environments.task import Task
from rlbook_lib.jit import (
    DeferredFunction,
    call_interruptibly,
    find_uncompilable_user_classes,
    is_library_module,
    prepare_for_interpreter,
)
from rlbook_lib.training.config import TrainingConfig
from rlbook_lib.training.episode_buffer import EpisodeTruncatedError
from rlbook_lib.training.episode_monitor import (
    COMPLETED,
    MAX_EPISODE_STEPS,
    PAUSE_EPISODE,
    PAUSE_STEP,
    STOP_FLAG,
    EpisodeMonitor,
    StepLimitExceededError,
)
from rlbook_lib.training.interruption import defer_interrupt, keep_interrupted_result
from rlbook_lib.training.log import TrainingLog
from rlbook_lib.training.log_builder import LogBuilder
from rlbook_lib.training.observers import Observers
from rlbook_lib.training.progress import show_progress
from rlbook_lib.training.recorders import NO_LIMIT, TRUNCATED_COUNT
from rlbook_lib.training.result import Result

MIN_INLINED = {"steps": 10_000, "episodes": 2_000}
"""The smallest budgets for which inlining an interpreted loop repays the 10 ms that it takes."""

_MAX_WEIGHT_MAGNITUDE = 1e6 * MAX_UPDATE_MAGNITUDE
_INTERPRETED_SLICE_STEPS = 10_000
_LIBRARY_DIRECTORY = str(Path(__file__).parents[1])


class DivergenceWarning(RuntimeWarning):
    """The weights grew without bound, and the run was stopped."""


def warn_of_divergence(method: str, count: int, unit: str) -> None:
    message = f"{method} diverged after {count:,} {unit} and was stopped; a smaller alpha may help"
    warnings.warn(message, DivergenceWarning, skip_file_prefixes=(_LIBRARY_DIRECTORY,))


def run_training[*Arguments, Outcome: Result](
    config: TrainingConfig,
    task: Task[ActionSpace],
    monitor: EpisodeMonitor,
    loop: Callable[[EpisodeMonitor, *Arguments, Generator], None],
    arguments: tuple[*Arguments],
    rng: Generator,
    assemble: Callable[[TrainingLog], Outcome],
    *,
    unthreaded_steps: int = 0,
    may_defer_compilation: bool = False,
    on_return: Callable[[], None] | None = None,
) -> Outcome:
    """As `run_loop`, but return `assemble(log)`, and serve callbacks, checkpoints and Ctrl-C.

    `assemble` is also called while the run is paused, so it must not change the loop's arrays.
    With `may_defer_compilation`, a short run is interpreted if that is faster than compiling it.
    """
    run = _Run(config, task, monitor, loop, arguments, rng, on_return)
    invocation, observers = config.invocation, None
    if invocation is not None and invocation.has_observers:
        observers = Observers(config, invocation, lambda: assemble(run.build_log()))
    first_step = monitor.get_step_count()
    try:
        log = run.spend_budget(unthreaded_steps, observers, may_defer_compilation)
    except (KeyboardInterrupt, Exception) as error:
        if monitor.get_step_count() > first_step:
            result = assemble(run.build_log())
            keep_interrupted_result(error, result)
            checkpointer = invocation and invocation.checkpointer
            is_clean_interrupt = isinstance(error, KeyboardInterrupt) and not run.is_within_update
            if checkpointer and is_clean_interrupt and run.has_finite_weights():
                checkpointer.save(result)
        raise
    return assemble(log)


def run_loop[*Arguments](
    config: TrainingConfig,
    task: Task[ActionSpace],
    monitor: EpisodeMonitor,
    loop: Callable[[EpisodeMonitor, *Arguments, Generator], None],
    arguments: tuple[*Arguments],
    rng: Generator,
    *,
    unthreaded_steps: int = 0,
    on_return: Callable[[], None] | None = None,
) -> TrainingLog:
    """Call `loop(monitor, *arguments, rng)` until the budget is spent.

    The loop returns early when the episode log is full, and continues when it is called again;
    `on_return` is called each time. Compiled code runs in a worker thread, so that Ctrl-C works,
    except for the first `unthreaded_steps`: most runs end sooner than a thread would pay for.
    """
    if config.invocation is not None and config.invocation.has_observers:
        raise TypeError(f"{config.method} does not support callback= or checkpoint=")
    run = _Run(config, task, monitor, loop, arguments, rng, on_return)
    return run.spend_budget(unthreaded_steps, None)


class _Run:
    """A loop with its arguments. `is_within_update` stays True if an exception ends the loop."""

    def __init__(
        self,
        config: TrainingConfig,
        task: Task[ActionSpace],
        monitor: EpisodeMonitor,
        loop: Callable[..., None],
        arguments: tuple[Any, ...],
        rng: Generator,
        on_return: Callable[[], None] | None,
    ) -> None:
        self._config, self._monitor, self._on_return = config, monitor, on_return
        self._builder = LogBuilder(config, task, monitor, loop, arguments, rng)
        self._arguments = (monitor, *arguments, rng)
        self._loop, self._deferred = loop, DeferredFunction(loop, self._arguments)
        self._is_compiled = config.may_compile and self._deferred.is_compilable
        if config.may_compile and not is_library_module(loop.__module__):
            _warn_of_uncompilable_argument(loop, arguments)
        self.is_within_update = False

    def spend_budget(
        self, unthreaded_steps: int, observers: Observers | None, may_defer: bool = False
    ) -> TrainingLog:
        config, monitor = self._config, self._monitor
        try:
            if self._is_compiled and not observers and self._can_pause_within(unthreaded_steps):
                if may_defer:
                    self._interpret_while_faster()
                if self._builder.get_time() < config.stop_time:
                    monitor.control[PAUSE_STEP] = monitor.steps[COMPLETED] + unthreaded_steps
                    self._call_loop(self._deferred.compile(), self._arguments, is_threaded=False)
                if monitor.log.is_full():  # Otherwise it is kept, and may never need a copy.
                    self._builder.drain_episodes()
                monitor.control[PAUSE_STEP] = NO_LIMIT
            if self._builder.get_time() < config.stop_time:
                get_time = self._builder.get_time
                with show_progress(get_time, config.stop_time, config.unit, config.shows_progress):
                    self._repeat_loop(observers)
            has_diverged = not self.has_finite_weights()
        except DivergenceError:
            has_diverged = True
        if has_diverged:
            warn_of_divergence(config.method, int(monitor.steps[COMPLETED]), "steps")
        return self.build_log(has_diverged)

    def build_log(self, has_diverged: bool = False) -> TrainingLog:
        self._builder.drain_episodes()
        return self._builder.build_log(self._is_compiled, has_diverged)

    def has_finite_weights(self) -> bool:
        return bool((np.abs(self._monitor.recorder.w) < _MAX_WEIGHT_MAGNITUDE).all())

    @functools.cached_property
    def _interpreted_call(self) -> Callable[[], object]:
        config, arguments = self._config, prepare_for_interpreter(self._arguments)
        if config.may_compile and config.stop_time - config.start_time >= MIN_INLINED[config.unit]:
            # Imported here, since most programs never need it.
            from rlbook_lib.jit.inliner import inline_calls

            return inline_calls(self._loop, arguments)
        return functools.partial(self._loop, *arguments)

    def _interpret_while_faster(self) -> None:
        """Interpret slices of the run. The duration of each predicts that of the remainder."""
        monitor, get_time, stop_time = self._monitor, self._builder.get_time, self._config.stop_time
        expected_seconds = 0.0
        while (start_time := get_time()) < stop_time:
            if not self._deferred.should_interpret(expected_seconds):
                return
            monitor.control[PAUSE_STEP] = monitor.steps[COMPLETED] + _INTERPRETED_SLICE_STEPS
            seconds = self._deferred.time_interpreted_call(lambda: self._advance(is_compiled=False))
            expected_seconds = seconds * (stop_time - get_time()) / max(get_time() - start_time, 1)

    def _repeat_loop(self, observers: Observers | None) -> None:
        config, monitor, get_time = self._config, self._monitor, self._builder.get_time
        pause_index = PAUSE_EPISODE if config.unit == "episodes" else PAUSE_STEP
        while get_time() < config.stop_time:
            if observers:
                monitor.control[pause_index] = observers.get_pause_time()
            self._advance(self._is_compiled)
            if observers and observers.notify(get_time(), self.has_finite_weights()):
                return

    def _advance(self, is_compiled: bool) -> None:
        """Call the loop once, so that Ctrl-C stops it between two updates."""
        monitor = self._monitor
        function = self._deferred.compile() if is_compiled else self._interpreted_call
        arguments = self._arguments if is_compiled else ()
        counts = monitor.steps[COMPLETED], monitor.episodes[COMPLETED]
        self.is_within_update = True
        with defer_interrupt(monitor), np.errstate(over="ignore", invalid="ignore"):
            self._call_loop(function, arguments, is_threaded=is_compiled)
        self.is_within_update = False
        self._builder.drain_episodes()
        if monitor.control[STOP_FLAG]:
            raise KeyboardInterrupt
        if counts == (monitor.steps[COMPLETED], monitor.episodes[COMPLETED]):
            raise RuntimeError(
                f"the loop of {self._config.method} returned without a call of env.step; "
                "it must run episodes while env.has_budget()"
            )

    def _call_loop(
        self, function: Callable[..., object], arguments: tuple[Any, ...], is_threaded: bool
    ) -> None:
        try:
            if is_threaded:
                call_interruptibly(function, arguments, self._request_stop)
            else:
                function(*arguments)
        except (StepLimitExceededError, EpisodeTruncatedError) as error:
            if not self._monitor.control[STOP_FLAG]:
                _check_episode_error(error, self._config, self._monitor)
        if self._on_return is not None:
            self._on_return()

    def _request_stop(self) -> None:
        self._monitor.control[STOP_FLAG] = 1

    def _can_pause_within(self, step_count: int) -> bool:
        """A loop pauses only between episodes, so their length must be bounded."""
        if self._config.unit == "steps":
            return self._config.stop_time - self._config.start_time <= step_count
        return self._monitor.time_limit <= 5 * step_count


def _warn_of_uncompilable_argument(loop: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    if classes := find_uncompilable_user_classes(arguments):
        message = (
            f"{loop.__name__} runs as Python, which is far slower, because an argument contains a "
            f"{classes[0].__name__}; pass arrays, numbers and compilable named tuples"
        )
        warnings.warn(message, NotCompiledWarning, skip_file_prefixes=(_LIBRARY_DIRECTORY,))


def _check_episode_error(error: Exception, config: TrainingConfig, monitor: EpisodeMonitor) -> None:
    """Raise the user's error, unless the budget merely left the last episode unfinished."""
    episode_count = monitor.episodes[COMPLETED]
    if isinstance(error, StepLimitExceededError):
        raise ValueError(
            f"episode {episode_count:,} had not ended after {MAX_EPISODE_STEPS:,} steps. "
            "Under this policy it may never end: change the policy, or give time_limit="
        ) from None
    if monitor.log.counts[TRUNCATED_COUNT]:
        raise ValueError(
            f"episode {episode_count:,} was truncated after {monitor.get_episode_length():,} "
            "steps, so its return is unknown. Raise the time limit, or use a method that "
            "bootstraps, such as rl.td_zero"
        ) from None
    if not episode_count:
        message = f"no episode ended within steps={config.stop_time:,}, so no return is known"
        raise ValueError(message) from None
