"""What chapter 20's widget and figures show."""

import numpy as np
import pytest

import rlbook_lib as rl
from rlbook_lib.chapters.trust_regions.corridor import compute_objective, compute_surrogate
from rlbook_lib.chapters.trust_regions.widgets import make_clipping_explorer
from tests.widgets.frames import decode_frame


@pytest.mark.parametrize("p", [0.05, 0.5, 0.8])
def test_closed_form_objective_matches_the_model(p):
    expected = rl.evaluate(rl.worlds.short_corridor(), np.tile([1 - p, p], (4, 1))).start_value
    assert compute_objective(p) == pytest.approx(expected)


def test_surrogates_match_hand_calculation():
    # At p = 1/2, η |A| sums to 28, of which 16 favours "right". The ratios are 1.6 and 0.4.
    p = np.array([0.5, 0.8])
    assert compute_surrogate(0.5, p) == pytest.approx([-12, -12 + 0.6 * (16 - 12)])
    assert compute_surrogate(0.5, p, 0.2) == pytest.approx([-12, -12 + 0.2 * 16 - 0.6 * 12])


def test_widget_moves_policy_to_clipping_boundary_or_without_clipping_to_the_edge():
    widget = make_clipping_explorer()
    assert "0.5 to 0.60, and J rises from −12.00 to −11.67" in decode_frame(widget, 4, 1)["text"]
    assert "from 0.6 to 0.52, and J falls" in decode_frame(widget, 5, 1)["text"]
    assert "from 0.5 towards 1, and J falls without limit" in decode_frame(widget, 4, -1)["text"]
    assert "from 0.6 towards 0, and J falls without limit" in decode_frame(widget, 5, -1)["text"]
