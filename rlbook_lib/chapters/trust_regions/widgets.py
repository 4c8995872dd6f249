"""Chapter 20's widget: the clipped objective against the true one."""

import math

import numpy as np

from rlbook_lib.chapters.trust_regions.corridor import compute_objective, compute_surrogate
from rlbook_lib.widgets import Frame, Panel, Slider, Widget, make_explorer, marks

_PROBABILITIES = np.linspace(0.02, 0.98, 193)


def make_clipping_explorer() -> Widget:
    """Show where maximising the clipped objective moves the short corridor's policy."""
    p = _PROBABILITIES

    def make_frame(old_p: float, clip: float) -> Frame:
        clipped = compute_surrogate(old_p, p, clip)
        maximisers = p[clipped > clipped.max() - 1e-9]
        new_p = maximisers[np.abs(maximisers - old_p).argmin()]
        old_value, new_value = compute_objective([old_p, new_p])
        panel = Panel(
            [
                marks.line(p, compute_objective(p), label="true J", colour="foreground"),
                marks.line(
                    p, compute_surrogate(old_p, p), label="surrogate", colour="orange", dashed=True
                ),
                marks.line(p, clipped, label="clipped", colour="blue"),
                marks.points(old_p, old_value, 5, label="old", colour="foreground", hollow=True),
                marks.points(new_p, new_value, 5, label="new", colour="blue"),
            ],
            x_label="probability of moving right",
            y_label="objective",
            x_range=(0, 1),
            y_range=(-45, 0),
            height=300,
        )
        if math.isinf(clip):  # new_p is the grid's endpoint, and the supremum is at 0 or 1.
            text = f"Without clipping there is no peak: p moves from {old_p:g} towards {new_p:.0f}"
            return Frame([panel], f"{text}, and J falls without limit.")
        change = "rises" if new_value > old_value else "falls"
        text = f"The update moves p from {old_p:g} to {new_p:.2f}, and J {change} from "
        return Frame([panel], f"{text}{old_value:.2f} to {new_value:.2f}.".replace("-", "−"))

    return make_explorer(
        make_frame,
        old_p=Slider("old p", [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9], start=0.3),
        clip=Slider("ε", [0.1, 0.2, 0.3, 0.5, 0.8, math.inf], start=0.2),
        caption="Each surrogate is drawn with the old policy's J added. From p = 0.5, raise ε "
        "until the update lowers J. Then set ε = 0.2, and start from p = 0.6, next to the optimum.",
    )
