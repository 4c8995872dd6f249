"""Ctrl-C: stopping a loop between two updates, and keeping what an interrupted run learned."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rlbook_lib.training.episode_monitor import COMPLETED, STOP_FLAG, EpisodeMonitor
from rlbook_lib.training.result import Result

_interrupted_result: Result | None = None


def get_interrupted_result() -> Result:
    """Return what had been learned when a run in this process was last interrupted.

    Ctrl-C interrupts a run, and so does an error in its environment, callback or checkpoint. The
    exception is raised as usual, so the learner itself returns nothing. An episode in progress is
    not continued. Pass the result as `resume=` to continue.

    Returns
    -------
    Result

    Raises
    ------
    LookupError
        If no run has been interrupted after its first step.
    """
    if _interrupted_result is None:
        raise LookupError("no run has been interrupted after its first step")
    return _interrupted_result


def keep_interrupted_result(error: BaseException, result: Result) -> None:
    global _interrupted_result
    _interrupted_result = result
    error.add_note(
        f"{result.method} was stopped after {result.steps:,} steps. "
        "rl.get_interrupted_result() returns what it had learned."
    )


@contextmanager
def defer_interrupt(monitor: EpisodeMonitor) -> Iterator[None]:
    """Turn the first Ctrl-C into the monitor's stop flag, so that no update is left half done.

    A second one raises at once, and so does one before the first step, as during compilation.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    first_step = int(monitor.steps[COMPLETED])

    def handle_interrupt(signal_number: int, frame: object) -> None:
        if monitor.control[STOP_FLAG] or monitor.steps[COMPLETED] == first_step:
            raise KeyboardInterrupt
        monitor.control[STOP_FLAG] = 1

    signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
