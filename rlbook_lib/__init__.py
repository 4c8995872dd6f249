"""Reinforcement learning that reads like its pseudocode and is checked against exact answers.

import rlbook_lib as rl

world = rl.worlds.cliff()
rl.solve(world).start_value                   # exactly, from the model
rl.q_learning(world, episodes=500).policy     # or from samples alone
"""

import lazy_loader

# The exports are listed in `__init__.pyi`, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
