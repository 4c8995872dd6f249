"""Exports are imported on first use, so any of them may be the first."""

import pytest

from tests.jit.test_compiler import LIBRARY_DIRECTORY, run_python

pytestmark = pytest.mark.slow


def test_each_export_loads_as_the_first():
    code = """
import importlib, sys
import rlbook_lib as rl
exports = [(module.__name__, name) for module in (rl, rl.worlds) for name in module.__all__]
for package, name in exports:
    for module in [module for module in sys.modules if module.startswith("rlbook_lib")]:
        del sys.modules[module]
    print(getattr(importlib.import_module(package), name).__name__.rpartition(".")[2] == name)
"""
    output = run_python(code, LIBRARY_DIRECTORY.parent).split()
    assert len(output) > 100
    assert set(output) == {"True"}


def test_learner_imports_no_planner_or_other_environment():
    code = """
import sys
import rlbook_lib as rl
rl.q_learning(rl.worlds.cliff(), steps=10)
print(*sys.modules)
"""
    modules = {
        module.removeprefix("rlbook_lib.")
        for module in run_python(code, LIBRARY_DIRECTORY.parent).split()
    }
    assert "algorithms.td_control" in modules
    assert not modules & {"planning", "search", "serialization", "worlds.blackjack"}


def test_submodule_does_not_replace_the_function_of_its_name():
    code = """
import rlbook_lib.worlds.cliff
import rlbook_lib as rl
print(rl.worlds.cliff().n_actions, callable(rl.worlds.grid))
"""
    assert run_python(code, LIBRARY_DIRECTORY.parent).split() == ["4", "True"]
