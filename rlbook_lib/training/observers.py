"""Calling `callback=` and writing checkpoints while a run is paused."""

import weakref
from collections.abc import Callable

import numpy as np

from rlbook_lib.training.config import TrainingConfig
from rlbook_lib.training.environment_state import preserve_environment_generator
from rlbook_lib.training.invocation import Invocation
from rlbook_lib.training.recorders import NO_LIMIT
from rlbook_lib.training.result import Result

# By default, the number of intervals that a run's budget is divided into.
CALLBACK_COUNT, CHECKPOINT_COUNT = 100, 10


class Observers:
    """Each observer is due at the first pause at or after each multiple of its interval.

    `build_result` returns the result so far, which shares its arrays with the run.
    """

    def __init__(
        self, config: TrainingConfig, invocation: Invocation, build_result: Callable[[], Result]
    ) -> None:
        self._invocation = invocation
        # A result caches its values, so even a checkpoint must not be made from the run's own.
        self._build_result = lambda: build_result().copy_weights()
        self._stop_time, self._last_time = config.stop_time, config.start_time
        self._callback_interval = self._checkpoint_interval = NO_LIMIT
        length = config.stop_time - config.start_time
        if invocation.callback is not None:
            default = max(1, length // CALLBACK_COUNT)
            self._callback_interval = invocation.callback_interval or default
        if invocation.checkpointer is not None:
            default = max(1, length // CHECKPOINT_COUNT)
            self._checkpoint_interval = invocation.checkpointer.interval or default
            invocation.checkpointer.validate(self._build_result())

    def get_pause_time(self) -> int:
        return min(map(self._get_due_time, (self._callback_interval, self._checkpoint_interval)))

    def notify(self, time: int, has_finite_weights: bool) -> bool:
        """Serve the observers that are due at `time`. Return whether the run should stop."""
        checkpointer = self._invocation.checkpointer
        # The learner writes the last checkpoint, from its final result.
        is_checkpoint_due = self._get_due_time(self._checkpoint_interval) <= time < self._stop_time
        is_callback_due = self._get_due_time(self._callback_interval) <= time
        self._last_time = time
        if checkpointer is not None and is_checkpoint_due and has_finite_weights:
            checkpointer.save(self._build_result())
        return is_callback_due and self._call_callback()

    def _get_due_time(self, interval: int) -> int:
        return (self._last_time // interval + 1) * interval

    def _call_callback(self) -> bool:
        invocation = self._invocation
        assert invocation.callback is not None
        result = self._build_result()
        assert result.log.state is not None
        state_reference = weakref.ref(result.log.state)
        with preserve_environment_generator(invocation.world):
            output = invocation.callback(result)
        del result
        # A replay buffer is large, so the state is copied only if the callback kept the result.
        if (state := state_reference()) is not None:
            state.copy_arrays()
        # Other true values, such as the count that `file.write` returns, are not requests to stop.
        return output is True or output is np.True_
