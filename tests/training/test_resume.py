"""`resume=`, `callback=` and `checkpoint=`. An uninterrupted run is the reference throughout."""

import os
import pickle
import signal

import gymnasium as gym
import numpy as np
import pytest

import rlbook_lib as rl
from tests.resumable_learners import RESUMABLE, make_call, stop_early

CLIFF, WALK = rl.worlds.cliff(), rl.worlds.random_walk(5)
BY_VISITS = rl.schedules.by_visits(scale=10)
INTERPRETED = {"compiled": False}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


def reload(result, path, **code):
    rl.save(result, path)
    return rl.load(path, **code)


def assert_same_run(actual, expected):
    assert (actual.steps, actual.budget) == (expected.steps, expected.budget)
    assert actual.cut_off == expected.cut_off
    assert np.array_equal(actual.returns, expected.returns)
    assert np.array_equal(actual.lengths, expected.lengths)
    if expected.has_value_function:
        assert np.array_equal(actual.w, expected.w)
    if expected.parameterised_policy is not None:
        assert np.array_equal(actual.policy.w, expected.policy.w)
    if expected.has_history:
        assert np.array_equal(actual.history.at, expected.history.at)
        assert np.array_equal(actual.history.w, expected.history.w)
    assert actual.log.state.arrays.keys() == expected.log.state.arrays.keys()
    for key, array in expected.log.state.arrays.items():
        assert np.array_equal(actual.log.state.arrays[key], array, equal_nan=True), key


@pytest.mark.parametrize("name", RESUMABLE)
def test_every_learner_resumes_from_memory_and_from_a_file(name, path):
    learn, settings = make_call(name)
    expected, partial = learn(**settings), stop_early(learn, settings)
    assert 0 < partial.steps < expected.steps
    before = pickle.dumps(partial)
    assert_same_run(learn(resume=partial, **INTERPRETED), expected)
    assert pickle.dumps(partial) == before
    assert_same_run(learn(resume=reload(partial, path), **INTERPRETED), expected)


VARIANTS = {
    "tiles": (rl.sarsa_lambda, rl.worlds.mountain_car, {"time_limit": 30}),
    "network": (rl.double_q_learning, rl.worlds.cart_pole, {"hidden": 4}),
    "matrix": (rl.sarsa, rl.worlds.gridworld, {"features": np.eye(16)[:, :9], "time_limit": 20}),
    "visits": (rl.q_learning, rl.worlds.gridworld, {"alpha": rl.schedules.by_visits(0.7)}),
    "visit traces": (
        rl.sarsa_lambda,
        rl.worlds.gridworld,
        dict.fromkeys(["alpha", "epsilon"], BY_VISITS),
    ),
    "slippery": (rl.q_learning, lambda: gym.make("FrozenLake-v1"), {"initial": 0.5}),
    "masks": (rl.expected_sarsa, lambda: gym.make("Taxi-v4"), {"time_limit": 40}),
    "gaussian": (rl.actor_critic, rl.worlds.pendulum, {"time_limit": 25}),
    "box": (rl.sarsa, lambda: gym.make("CartPole-v1"), {"features": rl.features.tiles(2, 2)}),
}


@pytest.mark.parametrize(("learner", "make_world", "settings"), VARIANTS.values(), ids=VARIANTS)
def test_resumed_run_is_exact_for_each_approximator_and_environment(
    learner, make_world, settings, path
):
    settings = settings | {"steps": 300, "gamma": 0.9, "record_every": 50, "seed": 3} | INTERPRETED
    expected = learner(make_world(), **settings)
    partial = learner(make_world(), callback=lambda _: True, callback_every=120, **settings)
    assert partial.history.at[-1] == partial.steps // 50 * 50 < 300
    resumed = learner(make_world(), resume=reload(partial, path), **INTERPRETED)
    assert_same_run(resumed, expected)
    if expected.value_function.spec.space is not None:
        assert np.array_equal(resumed.q, expected.q)


def test_further_episodes_equal_one_longer_run_compiled_or_not():
    expected = rl.q_learning(CLIFF, episodes=60, epsilon=0.3, record_every=20, seed=5)
    result = rl.q_learning(CLIFF, episodes=25, epsilon=0.3, record_every=20, seed=5)
    result = rl.q_learning(CLIFF, episodes=15, resume=result, **INTERPRETED)
    assert_same_run(rl.q_learning(CLIFF, episodes=20, resume=result, epsilon=0.3), expected)


def test_schedule_is_stretched_by_an_extension_and_kept_by_a_shorter_budget():
    mdp, settings = rl.worlds.doors({"only": [1]}), {"alpha": rl.schedules.linear(0.5)}
    first = rl.td_zero(mdp, "uniform", episodes=2, **settings, **INTERPRETED)
    assert 1 - first.value("hall") == (1 - 0.5) * (1 - 0.25)
    extended = rl.td_zero(mdp, episodes=2, resume=first, **INTERPRETED)
    assert 1 - extended.value("hall") == (1 - 0.5) * (1 - 0.25) * (1 - 0.25) * (1 - 0.125)

    paused = rl.td_zero(mdp, "uniform", episodes=4, callback=bool, **settings, **INTERPRETED)
    second = rl.td_zero(mdp, episodes=1, resume=paused, **INTERPRETED)
    assert 1 - second.value("hall") == (1 - 0.5) * (1 - 0.375)
    assert rl.td_zero(mdp, resume=second, **INTERPRETED).episodes == 4


def test_extended_dqn_keeps_its_buffer_its_reward_scale_and_its_history():
    mdp = rl.MDP.from_outcomes({0: {"a": [(0.9, 0, 50), (0.1, 0, 50, True)]}}, 0.5)
    first = rl.dqn(mdp, steps=40, hidden=3, batch_size=4, record_every=20, **INTERPRETED)
    second = rl.dqn(mdp, steps=60, resume=first, **INTERPRETED)
    assert second.history.at.tolist() == [0, 20, 40, 60, 80, 100]
    assert np.array_equal(second.history.w[:3], first.history.w)
    assert np.allclose(second.history.w[-1], second.w)
    assert not np.array_equal(second.w, first.w)
    assert np.count_nonzero(second.log.state.arrays["loop.buffer.ring.R"]) == 100


@pytest.mark.torch
@pytest.mark.slow
def test_dqn_with_a_pytorch_module_resumes_exactly(path):
    import torch

    module = torch.nn.Sequential(torch.nn.Linear(4, 5), torch.nn.ReLU(), torch.nn.Linear(5, 2))
    settings = {"steps": 150, "gamma": 0.9, "network": module, "batch_size": 4, "averaged": 2}
    settings |= {"target_every": 20, "record_every": 50} | INTERPRETED

    def make_world():
        return gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 3 * reward)

    expected, kept = rl.dqn(make_world(), **settings), []
    assert_same_run(rl.dqn(make_world(), callback=kept.append, **settings), expected)
    partial = kept[len(kept) // 2]
    assert_same_run(rl.dqn(make_world(), resume=partial, **INTERPRETED), expected)
    loaded = reload(partial, path, network=module)
    assert_same_run(rl.dqn(make_world(), resume=loaded, **INTERPRETED), expected)


def test_kept_callback_results_are_those_of_shorter_runs():
    kept = []
    result = rl.q_learning(CLIFF, episodes=30, callback=kept.append, callback_every=10)
    assert_same_run(result, rl.q_learning(CLIFF, episodes=30))
    assert [partial.episodes for partial in kept] == [10, 20, 30]
    for partial in kept:
        assert_same_run(partial, rl.q_learning(CLIFF, episodes=partial.episodes))


def test_callback_may_evaluate_in_the_training_environment():
    lake, means = gym.make("FrozenLake-v1"), []
    settings = {"episodes": 40, "gamma": 0.9, "initial": 1.0} | INTERPRETED

    def evaluate(result):
        means.append(rl.rollout(lake, result.policy, episodes=2).mean)
        return len(means)

    result = rl.q_learning(lake, callback=evaluate, callback_every=10, **settings)
    assert len(means) == 4
    assert_same_run(result, rl.q_learning(lake, **settings))


def test_checkpoints_hold_current_values_and_end_with_the_result(path):
    def compare(result):
        if result.episodes < 9:
            assert_same_run(rl.load(path), result)
            assert np.array_equal(rl.load(path).q, result.q)

    intervals = {"checkpoint_every": 3, "callback_every": 3} | INTERPRETED
    result = rl.td_zero(WALK, "uniform", episodes=9, checkpoint=path, callback=compare, **intervals)
    assert np.array_equal(rl.load(path).q, rl.td_zero(WALK, "uniform", episodes=9, **INTERPRETED).q)
    assert_same_run(rl.load(path), result)
    assert os.listdir(path.parent) == [path.name]


class InterruptingSimulator:
    """Episodes of 3 steps. It sends itself SIGINT `signal_count` times in its 8th step."""

    states, actions, gamma = range(4), ("go",), 0.9

    def __init__(self, signal_count):
        self.signal_count, self.step_count = signal_count, 0

    def reset(self, rng):
        return 0

    def step(self, state, action, rng):
        self.step_count += 1
        for _ in range(self.signal_count if self.step_count == 8 else 0):
            signal.raise_signal(signal.SIGINT)
        return state + 1, 1.0, state == 2


@pytest.mark.parametrize("learner", [rl.td_zero, rl.mc_prediction])
def test_interrupt_raises_and_keeps_the_result_and_a_checkpoint(learner, path):
    with pytest.raises(KeyboardInterrupt, match="get_interrupted_result"):
        learner(InterruptingSimulator(1), "uniform", episodes=100, checkpoint=path)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    result = rl.get_interrupted_result()
    assert (result.steps, result.episodes, result.value(2)) == (8, 2, 1.0)
    assert_same_run(rl.load(path), result)
    assert learner(InterruptingSimulator(0), resume=result).episodes == 100


def test_second_interrupt_raises_at_once_and_writes_no_checkpoint(path):
    with pytest.raises(KeyboardInterrupt):
        rl.q_learning(InterruptingSimulator(2), episodes=100, checkpoint=path)
    assert rl.get_interrupted_result().steps == 7
    assert not path.exists()


def test_code_among_the_settings_is_inherited_in_memory_but_not_from_a_file(path):
    def get_features(state):
        return [1, state / 6]

    first = rl.sarsa(WALK, episodes=3, features=get_features, **INTERPRETED)
    expected = rl.sarsa(WALK, episodes=3, resume=first, **INTERPRETED)
    loaded = reload(first, path)
    with pytest.raises(ValueError, match=r"features=.*give it again"):
        rl.sarsa(WALK, episodes=3, resume=loaded)
    again = rl.sarsa(WALK, episodes=3, resume=loaded, features=get_features, **INTERPRETED)
    assert_same_run(again, expected)
    with pytest.raises(ValueError, match=r"loop\.q\.w is float64 \(4,\) in resume"):
        rl.sarsa(WALK, episodes=3, resume=first, features=lambda state: [1, 2, 3])


def test_result_of_a_tabulated_lambda_can_be_pickled():
    result = rl.td_zero(WALK, lambda state: "right", episodes=2, **INTERPRETED)
    assert_same_run(pickle.loads(pickle.dumps(result)), result)


def build_loop(states):
    return rl.MDP.from_outcomes({s: {"a": [(1.0, s, 1, True)]} for s in states}, 0.9)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"epsilon": 0.1}, ValueError, "epsilon=0.1 differs .* had epsilon=0.2"),
        ({"alpha": 0.5}, ValueError, "alpha=0.5 differs .* had the default alpha"),
        ({"seed": 1}, ValueError, "seed=1 differs"),
        ({"gamma": 0.5}, ValueError, "gamma=0.5 differs .* had gamma=0.9"),
        ({"time_limit": 5}, ValueError, "time_limit=5 differs"),
        ({"episodes": None, "steps": 5}, ValueError, "give episodes=, not steps="),
        ({"episodes": None}, TypeError, "has spent its budget of 2 episodes"),
        ({"epsilom": 0.2}, TypeError, "did you mean epsilon="),
        ({"world": CLIFF}, ValueError, "world has 48 states and 4 actions, but .* 2 states"),
        ({"world": build_loop("yx")}, ValueError, "states of world have other labels"),
        ({"resume": "run.npz"}, TypeError, "read a file with rl.load"),
        ({"callback": lambda: None}, TypeError, "callback must be a function of one result"),
        ({"callback_every": 3}, TypeError, "callback_every needs callback="),
        ({"checkpoint": "run.npz", "checkpoint_every": 0}, ValueError, "checkpoint_every must"),
        ({"checkpoint": "missing/run.npz"}, FileNotFoundError, "to save checkpoint in"),
        ({"checkpoint": "."}, IsADirectoryError, "checkpoint '.' is a directory"),
    ],
)
def test_mismatched_or_invalid_option_raises(changes, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier = rl.sarsa(build_loop("xy"), episodes=2, epsilon=0.2, **INTERPRETED)
    arguments = {"world": build_loop("xy"), "episodes": 2, "resume": earlier, "gamma": 0.9}
    assert rl.sarsa(**arguments, seed=0, **INTERPRETED).episodes == 4
    with pytest.raises(error, match=message):
        rl.sarsa(**arguments | changes, **INTERPRETED)
    assert not os.listdir()


def test_result_that_cannot_be_continued_raises():
    short = {"episodes": 2} | INTERPRETED
    with pytest.raises(ValueError, match="result of sarsa, which q_learning cannot continue"):
        rl.q_learning(WALK, resume=rl.sarsa(WALK, **short), **short)
    with pytest.raises(ValueError, match="LSTD, which has no training state"):
        rl.td_zero(WALK, resume=rl.lstd(WALK, "uniform", episodes=20, **INTERPRETED), **short)
    earlier = rl.td_zero(WALK, lambda state: "left", **short)
    with pytest.raises(ValueError, match="policy differs"):
        rl.td_zero(WALK, lambda state: "right", resume=earlier, **short)
    with pytest.warns(rl.DivergenceWarning):
        diverged = rl.sarsa(rl.worlds.mountain_car(), alpha=1e6, **short)
    with pytest.raises(ValueError, match="resume diverged"):
        rl.sarsa(rl.worlds.mountain_car(), resume=diverged, **short)


def test_endless_episode_that_keeps_checkpoints_from_being_written_raises(path, monkeypatch):
    class EndlessSimulator(InterruptingSimulator):
        def step(self, state, action, rng):
            return state, 1.0, False

    monkeypatch.setattr("rlbook_lib.training.episode_monitor.MAX_EPISODE_STEPS", 50)
    with pytest.raises(ValueError, match=r"had not ended .* give time_limit="):
        rl.q_learning(EndlessSimulator(0), steps=10**12, checkpoint=path)


def test_options_that_could_never_take_effect_raise_before_training(path, monkeypatch):
    with pytest.raises(TypeError, match="LSPI does not support checkpoint="):
        rl.lspi(WALK, steps=10, checkpoint=path)
    with pytest.raises(ValueError, match="overwrite checkpoint="):
        rl.experiment(rl.sarsa, WALK, episodes=2, checkpoint=path)
    with pytest.raises(ValueError, match="give time_limit="):
        rl.td_zero(rl.worlds.two_state_game(), "uniform", steps=10**12, callback=print)
    with pytest.raises(TypeError, match="state label frozenset"):
        rl.sarsa(build_loop([frozenset()]), steps=10**12, checkpoint=path, **INTERPRETED)

    def deny_access(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("pathlib.Path.touch", deny_access)
    with pytest.raises(PermissionError, match=r"checkpoint .* cannot be written"):
        rl.sarsa(WALK, steps=10**12, checkpoint=path)


def test_error_in_a_callback_keeps_the_run():
    lake = gym.make("FrozenLake-v1")
    settings = {"episodes": 30, "gamma": 0.9, "initial": 1.0} | INTERPRETED

    def write_log(result):
        rl.rollout(lake, result.policy, episodes=2)
        if result.episodes == 20:
            raise OSError("the disk is full")

    with pytest.raises(OSError, match=r"(?s)the disk is full.*get_interrupted_result"):
        rl.q_learning(lake, callback=write_log, callback_every=10, **settings)
    resumed = rl.q_learning(lake, resume=rl.get_interrupted_result(), **INTERPRETED)
    assert_same_run(resumed, rl.q_learning(lake, **settings))


def test_error_in_the_last_checkpoint_keeps_the_finished_run(path):
    with pytest.raises(OSError, match="get_interrupted_result"):
        rl.q_learning(
            CLIFF,
            episodes=7,
            checkpoint=path,
            checkpoint_every=100,
            callback=lambda result: path.mkdir(exist_ok=True),
        )
    assert_same_run(rl.get_interrupted_result(), rl.q_learning(CLIFF, episodes=7))


class Slope:
    """A simulator that raises at step `failing_step`."""

    gamma, time_limit = 0.9, 10

    def __init__(self, actions=(-1, 1), bound=1.0, failing_step=None):
        self.actions, self.low, self.high = actions, (-bound,), (bound,)
        self.failing_step, self.step_count = failing_step, 0

    def reset(self, rng):
        return (0.0,)

    def step(self, state, action, rng):
        self.step_count += 1
        if self.step_count == self.failing_step:
            raise ConnectionError("the simulator has stopped")
        return (state[0] + action / 20,), action, False


def test_error_in_the_environment_keeps_what_was_learned():
    with pytest.raises(ConnectionError):
        rl.q_learning(Slope(failing_step=36), steps=100, alpha=0.1)
    kept = rl.get_interrupted_result()
    assert np.array_equal(kept.w, rl.q_learning(Slope(), steps=35, alpha=0.1).w)
    assert rl.q_learning(Slope(), resume=kept).steps == 100


@pytest.mark.parametrize(
    ("learner", "earlier", "changed", "message"),
    [
        (rl.q_learning, Slope(), Slope(actions=(1, -1)), "actions of world have other labels"),
        (rl.q_learning, Slope(), Slope(bound=2.0), "states of world have other bounds"),
        (rl.ppo, rl.worlds.lqr(), rl.worlds.lqr(max_action=80), "actions of world have other b"),
        (rl.sac, rl.worlds.lqr(), rl.worlds.lqr(max_action=80), "actions of world have other b"),
    ],
)
def test_resume_refuses_changed_spaces_of_continuous_states(
    learner, earlier, changed, message, path
):
    result = learner(earlier, steps=40, **INTERPRETED)
    for resume in result, reload(result, path):
        assert learner(earlier, steps=20, resume=resume, **INTERPRETED).steps == 60
        with pytest.raises(ValueError, match=message):
            learner(changed, steps=20, resume=resume, **INTERPRETED)


@pytest.mark.parametrize("learner", [rl.reinforce, rl.actor_critic, rl.ppo, rl.sac])
def test_initial_takes_the_weights_of_a_policy_learner(learner):
    """PPO's critic has as many weights as its actor here, so the wrong ones would be accepted."""
    env, settings = rl.worlds.pendulum(), {"steps": 200, "hidden": 4} | INTERPRETED
    first = learner(env, **settings)
    second = learner(env, initial=first.w, alpha=1e-12, seed=1, **settings)
    state = env.reset(np.random.default_rng(0))
    actual, expected = (run.policy.to_deterministic()(state) for run in (second, first))
    assert expected != 0
    assert actual == pytest.approx(expected, rel=1e-3)
