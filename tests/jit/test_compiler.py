import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import rlbook_lib as rl
from rlbook_lib.jit import compilable, specialise
from rlbook_lib.jit.cache_key import _find_defining_module

pytestmark = pytest.mark.slow

LIBRARY_DIRECTORY = Path(rl.__file__).parent


def run_python(code, directory, **variables):
    command = [sys.executable, "-c", code]
    process = subprocess.run(
        command, cwd=directory, env=os.environ | variables, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@pytest.mark.parametrize(
    ("learner", "make_environment", "settings"),
    [
        (rl.q_learning, rl.worlds.two_state_game, {"alpha": 0.1}),
        (rl.q_learning, rl.worlds.gambler, {}),
        (rl.double_q_learning, rl.worlds.maximisation_bias, {}),
        (rl.expected_sarsa, rl.worlds.cliff, {"epsilon": rl.schedules.inverse(1, 100)}),
        (rl.mc_control, rl.worlds.blackjack, {}),
        (rl.sarsa_lambda, rl.worlds.mountain_car, {}),
    ],
)
def test_compiled_and_interpreted_agree_bit_for_bit(learner, make_environment, settings):
    compiled = learner(make_environment(), steps=3000, seed=5, **settings)
    interpreted = learner(make_environment(), steps=3000, seed=5, compiled=False, **settings)
    assert (compiled.compiled, interpreted.compiled) == (True, False)
    assert compiled.w.any()
    assert np.array_equal(compiled.w, interpreted.w)
    assert np.array_equal(compiled.returns, interpreted.returns)


def test_source_edit_invalidates_the_cache(tmp_path):
    copy = tmp_path / "rlbook_lib"
    shutil.copytree(LIBRARY_DIRECTORY, copy, ignore=shutil.ignore_patterns("__pycache__"))
    code = """
import pathlib, rlbook_lib as rl
env = rl.worlds.mountain_car()
{edit}
print(rl.rollout(env, "uniform", episodes=1, time_limit=10).mean)
"""
    edit = """
source_path = pathlib.Path("rlbook_lib/worlds/mountain_car.py")
source_path.write_bytes(source_path.read_bytes().replace(b"velocity), -1.0,", b"velocity), -25.0,"))
"""
    # The file is edited after its import and before its compilation.
    assert run_python(code.format(edit=edit), tmp_path) == "-10.0"
    assert list(copy.rglob("*run_policy*.nbc")), "nothing was cached, so nothing could go stale"
    assert run_python(code.format(edit=""), tmp_path) == "-250.0"


def test_field_may_share_its_name_with_a_method_of_another_class():
    @compilable
    class Fields(NamedTuple):
        step: np.ndarray
        probability: float

    @compilable
    def sum_fields(fields):
        return fields.step[0] + fields.probability

    fields = Fields(np.ones(1), 2.0)
    compiled = specialise(sum_fields, (fields,))
    assert compiled is not sum_fields
    assert compiled(fields) == 3


def test_learning_requires_only_numpy():
    code = """
import sys
sys.modules.update(dict.fromkeys(["numba", "scipy", "matplotlib", "gymnasium", "joblib", "tqdm"]))
import rlbook_lib as rl
from rlbook_lib import *
from rlbook_lib.worlds import *
result = rl.sarsa_lambda(rl.worlds.mountain_car(), steps=300)
print(result.compiled, rl.mc_prediction(rl.worlds.blackjack(), "uniform", episodes=50).episodes)
"""
    assert run_python(code, LIBRARY_DIRECTORY.parent) == "False 50"


def test_learning_runs_with_the_compiler_disabled():
    code = """
import rlbook_lib as rl
result = rl.sarsa_lambda(rl.worlds.mountain_car(), steps=300)
print(result.compiled, result.steps)
"""
    assert run_python(code, LIBRARY_DIRECTORY.parent, NUMBA_DISABLE_JIT="1") == "False 300"


def test_truncated_cache_file_is_rebuilt(tmp_path):
    code = """
import os, pathlib
from rlbook_lib.jit import unsigned
from rlbook_lib.jit.compiler import compile_function
for suffix in "nbi", "nbc":
    compile_function.cache_clear()
    assert compile_function(unsigned)(3) == 3
    (path,) = pathlib.Path(os.environ["NUMBA_CACHE_DIR"]).rglob(f"*unsigned*.{suffix}")
    path.write_bytes(path.read_bytes()[:100])
    compile_function.cache_clear()
    print(compile_function(unsigned)(7), path.stat().st_size > 100)
"""
    output = run_python(code, LIBRARY_DIRECTORY.parent, NUMBA_CACHE_DIR=str(tmp_path))
    assert output.splitlines() == ["7 True", "7 True"]


def test_loading_cached_code_does_not_import_the_whole_compiler(tmp_path):
    code = """
import sys, numpy as np
from rlbook_lib.algorithms.batch.linear_systems import accumulate_traces
Z = np.ones((2, 1))
accumulate_traces(Z, np.ones(2))
print(Z.sum(), "scipy.linalg" in sys.modules)
"""
    variables = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run_python(code, LIBRARY_DIRECTORY.parent, **variables) == "3.0 True"
    assert run_python(code, LIBRARY_DIRECTORY.parent, **variables) == "3.0 False"


def test_extensions_are_registered_on_the_first_cache_miss(tmp_path):
    code = """
import gc, numpy as np
from numba.core import entrypoints
from rlbook_lib.approximators.batch_network import build_dense_inputs, build_mlp_network
from rlbook_lib.jit import compilable, specialise

network, outputs = build_mlp_network([2, 1], np.array([3, 4, 5]), 1), np.zeros((1, 1), np.float32)
arguments = network, build_dense_inputs([[1, 2]]), outputs
network.predict(*arguments[1:])
print(outputs.item(), entrypoints._already_initialized)

@compilable
def predict_output(network, x, outputs):
    network.predict(x, outputs)
    return outputs[0, 0]

outputs[:] = 0
print(specialise(predict_output, arguments)(*arguments), entrypoints._already_initialized)
print(gc.isenabled())
"""
    for is_cache_miss in True, False:
        output = run_python(code, LIBRARY_DIRECTORY.parent, NUMBA_CACHE_DIR=str(tmp_path))
        assert output.splitlines() == [f"16.0 {is_cache_miss}", "16.0 True", "True"]


@pytest.mark.parametrize(
    ("package", "name", "expected"),
    [
        ("rlbook_lib.jit", "unsigned", "rlbook_lib.jit.extensions"),
        ("rlbook_lib.worlds", "gridworld", "rlbook_lib.worlds.grid"),
        ("rlbook_lib", "solve", "rlbook_lib.planning.solver"),
        ("rlbook_lib", "features", "rlbook_lib.approximators.features"),
        ("rlbook_lib", "worlds", "rlbook_lib.worlds"),
    ],
)
def test_cache_key_follows_an_export_to_its_module(package, name, expected):
    assert _find_defining_module(package, name) == expected
