"""A policy that depends on the time as well as on the state."""

from dataclasses import dataclass

from rlbook_lib.core import checks
from rlbook_lib.core.spaces import FiniteSpace
from rlbook_lib.core.tables import format_count
from rlbook_lib.core.types import IntArray, Label


@dataclass(frozen=True, repr=False, eq=False)
class FiniteHorizonPolicy:
    """`action_indices[time, s]` is the index of an action, or −1 in a terminal state."""

    space: FiniteSpace
    action_indices: IntArray

    @property
    def horizon(self) -> int:
        """The number of steps."""
        return len(self.action_indices)

    def __call__(self, state: Label, time: int = 0) -> Label:
        """Return the action in a state at a time.

        Parameters
        ----------
        state : hashable
            The label of a non-terminal state.
        time : int, default 0
            The number of steps already taken, from 0 to `horizon` − 1.

        Returns
        -------
        hashable
            The label of the action.
        """
        time = checks.validate_integer("time", time, low=0, high=self.horizon - 1)
        action_index = self.action_indices[time, self.space.state_index(state)]
        if action_index < 0:
            raise ValueError(f"state {state!r} is terminal, so it has no action")
        return self.space.actions[action_index]

    def __repr__(self) -> str:
        return f"A policy of the state and the time, for {format_count(self.horizon, 'step')}"


def check_stationary(name: str, policy: object) -> None:
    """Raise TypeError for a `FiniteHorizonPolicy`, which would act at every step as at time 0."""
    if isinstance(policy, FiniteHorizonPolicy):
        raise TypeError(
            f"{name} comes from solve(horizon=), so its action depends on the time, and only "
            "rl.rollout follows it. Its exact values are in that solution. For the actions of one "
            "time at every step, pass lambda state: policy(state, time=0)"
        )
