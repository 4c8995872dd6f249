"""The latency of importing, of a first call and of each chapter, each timed in a new process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.report import Benchmarks, Row, format_duration, mark_over_budget
from book._tools import execution, notebooks

_TIMER = "import time; {}; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
_IMPORT = "import rlbook_lib as rl"
_EAGER_IMPORT = "from rlbook_lib import q_learning, solve"
_TRAIN = "rl.q_learning(rl.worlds.cliff(), steps={})"


def list_benchmarks() -> Benchmarks:
    cases: list[tuple[str, float, Callable[[], float]]] = [
        (
            "Importing a learner and a planner",
            0.3,
            lambda: min(_time_statement("pass", _EAGER_IMPORT) for _ in range(5)),
        ),
        ("A first tabular call of 50,000 steps", 0.5, partial(_time_first_call, 50_000)),
        ("A first tabular call", 3, partial(_time_first_call, 10**6)),
        ("The same once cached", 0.5, partial(_time_first_call, 10**6, cached=True)),
    ]
    for path in notebooks.list_notebooks():
        if path.stem[0].isdigit():
            number = int(path.stem[:2])
            budget = 60 if number < 16 else 120 if number < 18 else 90
            cases.append((f"Chapter {number}", budget, partial(_time_chapter, path)))
    return {name: partial(_measure_row, budget, measure) for name, budget, measure in cases}


def _measure_row(budget: float, measure: Callable[[], float]) -> Row:
    seconds = measure()
    return {
        "time": mark_over_budget(format_duration(seconds), seconds, budget),
        "budget": format_duration(budget),
    }


def _time_statement(setup: str, statement: str, **environment: str) -> float:
    command = [sys.executable, "-c", _TIMER.format(setup, statement)]
    return float(subprocess.check_output(command, env=os.environ | environment))


def _time_first_call(steps: int, *, cached: bool = False) -> float:
    with tempfile.TemporaryDirectory() as cache_directory:
        return min(
            _time_statement(_IMPORT, _TRAIN.format(steps), NUMBA_CACHE_DIR=cache_directory)
            for _ in range(4 if cached else 1)
        )


def _time_chapter(path: Path) -> float:
    start_time = time.perf_counter()
    execution.execute_notebook(path)
    return time.perf_counter() - start_time
