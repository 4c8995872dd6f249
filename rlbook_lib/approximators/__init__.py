"""Value functions with weights: a table, linear functions of features, and networks."""

import lazy_loader

# `rl.features` reads the submodule as an attribute of this package.
__getattr__, *_ = lazy_loader.attach(__name__, ["features"])
