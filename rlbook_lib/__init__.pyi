from . import algorithms, experiments, language, worlds
from .algorithms.bandits.learners import (
    epsilon_greedy_bandit,
    gradient_bandit,
    thompson_sampling,
    ucb,
)
from .algorithms.bandits.lower_bound import compute_lai_robbins_constant
from .algorithms.batch.batch_td import batch_mc, batch_td, replay
from .algorithms.batch.collection import collect
from .algorithms.batch.least_squares import lsmc, lstd, lstdq
from .algorithms.batch.policy_iteration import UntriedActionWarning, lspi
from .algorithms.batch.solving import SingularError
from .algorithms.deep_q.learner import dqn
from .algorithms.differential_sarsa import differential_sarsa
from .algorithms.directed_exploration.learners import mbie_eb, psrl
from .algorithms.eligibility_traces import (
    lambda_return,
    sarsa_lambda,
    td_lambda,
    true_online_td_lambda,
)
from .algorithms.gradient_descent import gradient_descent, sgd
from .algorithms.gradient_td import greedy_gq, gtd2, off_policy_td, tdc
from .algorithms.model_based.dyna import dyna_q
from .algorithms.model_based.prioritised_sweeping import prioritised_sweeping
from .algorithms.monte_carlo import importance_sampling, mc_control, mc_prediction
from .algorithms.n_step_sarsa import n_step_sarsa
from .algorithms.off_policy_mc_control import off_policy_mc_control
from .algorithms.policy_gradients.learners import actor_critic, reinforce
from .algorithms.proximal_policy.learner import ppo
from .algorithms.rollout import rollout
from .algorithms.self_play.learner import alphazero
from .algorithms.soft_actor_critic.learner import sac
from .algorithms.td_control import double_q_learning, expected_sarsa, q_learning, sarsa
from .algorithms.td_prediction import n_step_td, residual_gradient, td_zero
from .approximators import features
from .core.games import Game
from .core.mdp import MDP
from .core.policy import Policy, uniform_policy
from .data.pessimism import solve_pessimistically
from .data.transitions import Transitions
from .diagnostics import check_agent
from .environments.adapters import as_gymnasium
from .environments.compiled_simulator import NotCompiledWarning, compiled_world
from .experiments import Curves, experiment, interval, rms_error
from .planning import (
    ConvergenceError,
    EndlessError,
    action_values,
    backup_q,
    backup_v,
    evaluate,
    greedy_actions,
    greedy_policy,
    iterative_evaluation,
    modified_policy_iteration,
    on_policy_distribution,
    policy_iteration,
    solve,
    solve_average_reward,
    value_iteration,
)
from .planning.linear.expected_updates import expected_updates
from .planning.linear.fixed_points import best_fit, td_fixed_point
from .planning.linear.problem import LinearProblem
from .planning.policy_gradients import policy_gradient
from .search.minimax import solve_game
from .search.planner import mcts
from .serialization import load, save
from .training import schedules
from .training.config import Options
from .training.interruption import get_interrupted_result
from .training.runner import DivergenceWarning

__all__ = [
    "MDP",
    "ConvergenceError",
    "Curves",
    "DivergenceWarning",
    "EndlessError",
    "Game",
    "LinearProblem",
    "NotCompiledWarning",
    "Options",
    "Policy",
    "SingularError",
    "Transitions",
    "UntriedActionWarning",
    "action_values",
    "actor_critic",
    "algorithms",
    "alphazero",
    "as_gymnasium",
    "backup_q",
    "backup_v",
    "batch_mc",
    "batch_td",
    "best_fit",
    "check_agent",
    "collect",
    "compiled_world",
    "compute_lai_robbins_constant",
    "differential_sarsa",
    "double_q_learning",
    "dqn",
    "dyna_q",
    "epsilon_greedy_bandit",
    "evaluate",
    "expected_sarsa",
    "expected_updates",
    "experiment",
    "experiments",
    "features",
    "get_interrupted_result",
    "gradient_bandit",
    "gradient_descent",
    "greedy_actions",
    "greedy_gq",
    "greedy_policy",
    "gtd2",
    "importance_sampling",
    "interval",
    "iterative_evaluation",
    "lambda_return",
    "language",
    "load",
    "lsmc",
    "lspi",
    "lstd",
    "lstdq",
    "mbie_eb",
    "mc_control",
    "mc_prediction",
    "mcts",
    "modified_policy_iteration",
    "n_step_sarsa",
    "n_step_td",
    "off_policy_mc_control",
    "off_policy_td",
    "on_policy_distribution",
    "policy_gradient",
    "policy_iteration",
    "ppo",
    "prioritised_sweeping",
    "psrl",
    "q_learning",
    "reinforce",
    "replay",
    "residual_gradient",
    "rms_error",
    "rollout",
    "sac",
    "sarsa",
    "sarsa_lambda",
    "save",
    "schedules",
    "sgd",
    "solve",
    "solve_average_reward",
    "solve_game",
    "solve_pessimistically",
    "td_fixed_point",
    "td_lambda",
    "td_zero",
    "tdc",
    "thompson_sampling",
    "true_online_td_lambda",
    "ucb",
    "uniform_policy",
    "value_iteration",
    "worlds",
]
