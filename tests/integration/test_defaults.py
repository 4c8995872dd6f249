"""Default settings converge to the exact values for any horizon and reward scale."""

import _thread
import threading

import gymnasium as gym
import numpy as np
import pytest

import rlbook_lib as rl

pytestmark = pytest.mark.slow


def make_loop(gamma, termination_probability=0.0, noise=0.0):
    """One state with mean reward 1."""
    outcomes = [
        (probability / 2, "s", 1 + sign * noise, terminated)
        for probability, terminated in [
            (1 - termination_probability, False),
            (termination_probability, True),
        ]
        for sign in (-1, 1)
        if probability
    ]
    return rl.MDP.from_outcomes({"s": {"stay": outcomes}}, gamma)


def make_chain(reward, gamma=0.95):
    """Quit for half of `reward` in any state, or receive `reward` after the sixth."""
    outcomes = {
        state: {
            "quit": [(1, "end", reward / 2)],
            "go": [(1, state + 1, 0) if state < 5 else (1, "end", reward)],
        }
        for state in range(6)
    }
    return rl.MDP.from_outcomes(outcomes, gamma, terminal=["end"])


def test_q_learning_is_within_one_percent_on_machine_replacement_mdp():
    transitions = np.array([[[0.9, 0.1], [0.0, 1.0]], [[1.0, 0.0], [1.0, 0.0]]])
    machine = rl.MDP.from_arrays(transitions, np.array([[10, -5], [0, -20]]), gamma=0.99)
    values = [rl.q_learning(machine, steps=100_000, seed=seed).v[0] for seed in range(20)]
    # Sampling the transitions alone gives a standard deviation of about 0.4%.
    assert np.sqrt(np.mean((np.array(values) / 729.8 - 1) ** 2)) < 0.006


@pytest.mark.parametrize(
    ("learn", "arguments"),
    [
        (rl.q_learning, ()),
        (rl.sarsa, ()),
        (rl.double_q_learning, ()),
        (rl.td_zero, ("uniform",)),
        (rl.n_step_td, ("uniform",)),
    ],
)
@pytest.mark.parametrize(
    ("gamma", "termination_probability", "noise", "tolerance"),
    # With noise, the tolerances are about 4 standard errors of the maximum-likelihood estimate.
    [
        (0.999, 0, 0, 0.01),
        (1, 0.002, 0, 0.1),
        (0.999, 0.5, 5, 0.025),
        (1, 0.5, 5, 0.025),
    ],
)
def test_default_step_size_suits_the_horizon(
    learn, arguments, gamma, termination_probability, noise, tolerance
):
    result = learn(make_loop(gamma, termination_probability, noise), *arguments, steps=1_000_000)
    expected = 1 / (1 - gamma * (1 - termination_probability))
    assert result.value("s") == pytest.approx(expected, rel=tolerance)


def test_truncation_does_not_shorten_the_horizon():
    loop = make_loop(0.999)
    options = {"steps": 1_000_000, "time_limit": 10}
    assert rl.td_zero(loop, "uniform", **options).v[0] == pytest.approx(1000, rel=0.01)
    assert rl.lambda_return(loop, "uniform", **options).v[0] == pytest.approx(1000, rel=0.01)
    assert rl.mc_control(loop, **options).v[0] == pytest.approx(1000, rel=0.01)


def test_replay_estimates_horizon_from_dataset():
    result = rl.replay(make_loop(0.999), "uniform", steps=100_000, updates=100_000)
    assert result.v[0] == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_exploratory_termination_does_not_shorten_the_horizon(seed):
    outcomes = {"own": {"sell": [(1, "sold", 300)], "keep": [(1, "own", 1)]}}
    asset = rl.MDP.from_outcomes(outcomes, 0.999, terminal=["sold"])
    result = rl.q_learning(asset, steps=1_000_000, time_limit=100, seed=seed)
    assert result.policy("own") == "keep"
    assert result.value("own") == pytest.approx(1000, rel=0.02)


@pytest.mark.parametrize("reward", [1e-9, 1.0, 1e6])
def test_dqn_is_independent_of_reward_units(reward, tmp_path):
    chain = make_chain(reward)
    result = rl.dqn(chain, steps=4000, record_every=2000)
    assert [result.policy(state) for state in range(6)] == ["go"] * 6
    np.testing.assert_allclose(result.q, rl.solve(chain).q, rtol=0.02)
    np.testing.assert_allclose(result.history.q[1], result.q, rtol=0.1)
    rl.save(result, tmp_path / "chain")
    np.testing.assert_array_equal(rl.load(tmp_path / "chain").q, result.q)


def test_huber_threshold_is_in_reward_units():
    outcomes = {"s": {"play": [(0.75, "end", 0), (0.25, "end", 4000)]}}
    lottery = rl.MDP.from_outcomes(outcomes, 1, terminal=["end"])
    # The minimiser solves 0.75 q = 0.25 huber.
    assert rl.dqn(lottery, steps=4000, huber=900).value("s") == pytest.approx(300, rel=0.15)


def test_pytorch_dqn_reports_values_in_reward_units(tmp_path):
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(6, 2)
    torch.nn.init.zeros_(network.weight), torch.nn.init.zeros_(network.bias)
    options = {"steps": 200, "record_every": 100, "network": network}
    small, large = (rl.dqn(make_chain(reward), **options) for reward in (1, 2**20))
    assert small.q.max() > 0.1
    np.testing.assert_allclose(large.q, 2**20 * small.q)
    np.testing.assert_allclose(large.history.q, 2**20 * small.history.q)
    np.testing.assert_allclose(large.history[1].q, large.history.q[1])
    rl.save(large, tmp_path / "chain")
    np.testing.assert_array_equal(rl.load(tmp_path / "chain", network=network).q, large.q)


def test_short_dqn_run_with_a_large_network_can_be_interrupted():
    chain = make_chain(1)
    rl.dqn(chain, steps=20)
    interrupted = threading.Event()

    def interrupt_once_worker_starts(frame, event, argument):
        if not interrupted.is_set():
            interrupted.set()
            _thread.interrupt_main()

    # Compiled code ignores signals, so it can be interrupted only if it runs in a worker thread.
    threading.setprofile(interrupt_once_worker_starts)
    try:
        with pytest.raises(KeyboardInterrupt):
            rl.dqn(chain, steps=200, hidden=(1024, 1024), batch_size=256, progress=False)
    finally:
        threading.setprofile(None)


class Corridor(gym.Env):
    """Action 1 advances, for +1 up to position 30 and −5 beyond it. Action 0 terminates."""

    action_space = gym.spaces.Discrete(2)

    def __init__(self, high, dtype):
        self.observation_space = gym.spaces.Box(0, high, (1,), dtype)

    def reset(self, *, seed=None, options=None):
        self.position = np.zeros(1, self.observation_space.dtype)
        return self.position, {}

    def step(self, action):
        self.position = self.position + int(action)
        reward = action * (1 if self.position[0] <= 30 else -5)
        return self.position, reward, bool(action == 0), bool(self.position[0] >= 60), {}


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_default_tiles_distinguish_states_beyond_the_estimated_bounds(dtype, tmp_path):
    result = rl.q_learning(Corridor(np.inf, dtype), gamma=0.99, steps=20_000)
    assert [result.policy([position]) for position in range(31)] == [1] * 30 + [0]
    rl.save(result, tmp_path / "corridor")
    assert rl.load(tmp_path / "corridor").value([20]) == result.value([20])


class NonTerminating:
    states, actions = (0,), ("stay",)

    def reset(self, rng):
        return 0

    def step(self, state, action, rng):
        return 0, 1.0, False


def test_undiscounted_run_without_termination_reports_no_value():
    result = rl.q_learning(NonTerminating(), gamma=1, time_limit=10, steps=1000)
    assert "No episode terminated" in repr(result)
    assert result.policy(0) == "stay"
    for read_value in (lambda: result.value(0), lambda: result.v, lambda: result.q):
        with pytest.raises(ValueError, match="no episode terminated"):
            read_value()


@pytest.mark.parametrize("time_limit", [None, 10])
def test_mountain_car_run_that_never_reaches_the_goal_keeps_its_estimates(time_limit):
    result = rl.sarsa(rl.worlds.mountain_car(), steps=50, time_limit=time_limit, compiled=False)
    assert "No episode terminated" in repr(result)
    assert result.action_values([(-0.5, 0.0)]).min() < 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "make_simulator", "name", "steps", "threshold", "min_success_count"),
    [
        (rl.ppo, rl.worlds.cart_pole, "CartPole-v1", 200_000, 475, 9),
        (rl.sac, rl.worlds.pendulum, "Pendulum-v1", 15_000, -220, 8),
    ],
)
def test_policy_learned_on_simulator_solves_gymnasium_task_on_most_of_ten_seeds(
    learner, make_simulator, name, steps, threshold, min_success_count
):
    env, mean_returns = gym.make(name), []
    for seed in range(10):
        policy = learner(make_simulator(), steps=steps, seed=seed).policy.to_deterministic()
        mean_returns.append(rl.rollout(env, policy, episodes=20, seed=seed).mean)
    assert sum(mean >= threshold for mean in mean_returns) >= min_success_count, mean_returns
