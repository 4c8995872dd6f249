"""Stored files of version 3 keep loading. `version_3` says how to add one."""

import json
import sys

import numpy as np
import pytest

import rlbook_lib as rl
from rlbook_lib.training.state_fields import EXTENDED_WITH_LAST, TRANSIENT
from tests.serialization.version_3 import DIRECTORY, KEYS_PATH, MODEL, RUNS, list_state_keys

# Arrays that the stored runs lack, and that are empty when those runs are resumed.
ADDED_KEYS = {"ppo": ["loop.collector.standardiser.statistics"]}


def load(name):
    path = DIRECTORY / f"{name}.npz"
    assert path.exists(), "run python -m tests.serialization.version_3"
    return rl.load(path)


@pytest.mark.parametrize("name", RUNS)
def test_stored_run_resumes_and_its_state_keys_are_unchanged(name):
    """If a rename changes a key, map the stored key to it when loading. Do not edit the fixture."""
    learn, settings = RUNS[name]()
    stored = load(f"run-{name}")
    resumed = learn(resume=stored, compiled=False)
    assert 0 < stored.steps < resumed.steps == settings["steps"]
    assert np.array_equal(resumed.returns[: stored.episodes], stored.returns)
    stored_keys = json.loads(KEYS_PATH.read_text("utf-8"))[name].split()
    assert list_state_keys(resumed) == sorted(stored_keys + ADDED_KEYS.get(name, []))


def test_every_listed_class_and_field_exists():
    for name in rl.__all__:  # Each export is imported on first use.
        getattr(rl, name)
    modules = [module for name, module in sys.modules.items() if name.startswith("rlbook_lib.")]
    members = {name: member for module in modules for name, member in vars(module).items()}
    for entry in TRANSIENT | EXTENDED_WITH_LAST:
        owner, _, field = entry.partition(".")
        assert field in ("", *members[owner]._fields), entry


def test_stored_models_and_policy_load():
    mdp = load("model")
    assert (mdp.states, mdp.gamma, mdp.start.tolist()) == (("low", "high"), 0.5, [1, 0])
    assert mdp.outcomes("high", "stay") == [(0.5, "high", 2), (0.5, "high", 4)]
    assert rl.solve(mdp).v == pytest.approx([3, 6])

    estimated = load("estimated-model")
    assert estimated.counts.tolist() == [[2], [1]]
    assert rl.solve(estimated).v == pytest.approx([2 + 0.5 * 5, 5])

    policy = load("policy")
    assert policy.distribution("low") == {"stay": 0.25, "move": 0.75}
    assert rl.evaluate(MODEL, policy).value("low") == pytest.approx((0.25 + 0.75 * 3) / 0.875)


def test_stored_solutions_load():
    solution = load("solution")
    assert solution.v == pytest.approx([3, 6]) and solution.error_bound < 1e-6
    assert solution.action_value("low", "stay") == pytest.approx(2.5)
    assert solution.optimal_actions("low") == {solution.policy("low")} == {"move"}
    assert load("evaluation").start_value == pytest.approx(2)

    finite = load("finite-horizon-solution")
    assert finite.v.tolist() == [[1.5, 4.5], [1, 3], [0, 0]]
    assert finite.policy("low", time=1) == "stay"

    average = load("average-reward-solution")
    assert (average.gain, average.policy("low")) == (pytest.approx(3), "move")
    assert average.bias == pytest.approx([-3, 0])


def test_stored_search_agent_plays():
    agent, game = rl.load(DIRECTORY / "search-agent.npz"), rl.worlds.tic_tac_toe()
    assert agent.search(game.play(0, 3, 1, 4), simulations=100).action == 2
