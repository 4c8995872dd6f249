"""All that surrounds an algorithm's loop. Data flows one way:

config     validates the options
setup      builds the environment monitor and the approximator from them
runner     calls the loop, compiled if possible, and returns a training log
result     assembles the policy, the value function and that log
"""

import lazy_loader

# `rl.schedules` reads the submodule as an attribute of this package.
__getattr__, *_ = lazy_loader.attach(__name__, ["schedules"])
