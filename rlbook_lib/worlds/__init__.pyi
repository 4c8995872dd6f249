from .a_split import a_split
from .access_control import access_control
from .baird import baird
from .bandits import bernoulli_bandit, gaussian_bandit, ten_armed_testbed
from .blackjack import blackjack
from .car_rental import car_rental
from .cart_pole import cart_pole
from .chain_walk import chain_walk
from .cliff import cliff
from .combination_lock import combination_lock
from .connect_four import connect_four
from .doors import doors
from .gambler import gambler
from .grid import grid, gridworld
from .lqr import lqr
from .maximisation_bias import maximisation_bias
from .mazes import blocking_maze, dyna_maze, shortcut_maze
from .mountain_car import mountain_car
from .pendulum import pendulum
from .random_walk import random_walk
from .rock_paper_scissors import rock_paper_scissors
from .short_corridor import short_corridor
from .tic_tac_toe import tic_tac_toe
from .token_model import token_model
from .two_state_game import two_state_game
from .w_to_2w import w_to_2w

__all__ = [
    "a_split",
    "access_control",
    "baird",
    "bernoulli_bandit",
    "blackjack",
    "blocking_maze",
    "car_rental",
    "cart_pole",
    "chain_walk",
    "cliff",
    "combination_lock",
    "connect_four",
    "doors",
    "dyna_maze",
    "gambler",
    "gaussian_bandit",
    "grid",
    "gridworld",
    "lqr",
    "maximisation_bias",
    "mountain_car",
    "pendulum",
    "random_walk",
    "rock_paper_scissors",
    "short_corridor",
    "shortcut_maze",
    "ten_armed_testbed",
    "tic_tac_toe",
    "token_model",
    "two_state_game",
    "w_to_2w",
]
