"""Chapter 19's figures: estimates of an advantage, the error of GAE, and entropy bonuses."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from rlbook_lib.chapters.actor_critic_methods.estimates import GradientStudy
from rlbook_lib.core.types import FloatArray
from rlbook_lib.figures import style

ERROR_COLOURS = {"squared bias": "orange", "variance": "blue", "total": "foreground"}


@style.use_style
def plot_running_means(samples: Mapping[str, FloatArray], exact: float) -> Axes:
    """Plot the mean of the first n samples of each of two estimates of one advantage."""
    ax = style.make_axes(xlabel="episodes averaged", ylabel="estimate", xscale="log")
    for (name, values), colour in zip(samples.items(), (style.ORANGE, style.BLUE), strict=True):
        counts = np.arange(1, len(values) + 1)
        ax.plot(counts, values.cumsum() / counts, label=name, color=colour)
    ax.axhline(exact, label="exact", **style.EXACT)
    style.legend(ax)
    return ax


@style.use_style
def plot_gae_errors(study: GradientStudy, batch_size: int) -> Axes:
    """Plot the parts of the gradient's mean squared error against λ, and mark the minimum."""
    title = f"batches of {batch_size} episodes"
    ax = style.make_axes(style.HALF, xlabel="λ", ylabel="squared error", title=title)
    parts = study.compute_errors(batch_size)
    for name, errors in parts.items():
        width = 1.0 if name == "total" else 2.6
        ax.plot(
            study.lams,
            errors,
            label=name,
            color=style.resolve_colour(ERROR_COLOURS[name]),
            lw=width,
        )
    best_index = int(parts["total"].argmin())
    ax.plot(study.lams[best_index], parts["total"][best_index], "o", color=style.FOREGROUND)
    style.legend(ax)
    return ax


@style.use_style
def plot_entropy_optima(
    rewards: FloatArray, coefficients: Sequence[float], learned: FloatArray
) -> Axes:
    """Plot softmax(rewards / β) against β, with the `learned[β, action]` probabilities as dots."""
    ax = style.make_axes(xlabel="entropy coefficient β", ylabel="probability", xscale="log")
    betas = np.geomspace(min(coefficients) / 1.3, max(coefficients) * 1.3, 80)
    weights = np.exp(rewards / betas[:, None])
    for action, reward in enumerate(rewards):
        colour = style.STATE_COLOURS[action]
        label = f"reward {style.format_number(reward)}"
        ax.plot(betas, weights[:, action] / weights.sum(axis=1), color=colour, label=label)
        ax.plot(coefficients, learned[:, action], "o", color=colour, mec=style.FOREGROUND)
    ax.set_xticks(coefficients, list(map(style.format_number, coefficients)))
    ax.minorticks_off()
    style.legend(ax)
    return ax


@style.use_style
def plot_mistakes(
    results: Mapping[str, Sequence[tuple[FloatArray, FloatArray]]],
    start_probability: float,
    running_value: float,
) -> list[Axes]:
    """Plot π(start | idle) and v̂(running) of each run, given as (π, v̂), over the exact answers."""
    left, right = style.make_panels(2, (3.4, 2.1))
    colours = (style.BLUE, style.ORANGE, style.RED)
    for row, (runs, colour) in enumerate(zip(results.values(), colours, strict=True)):
        rows = row + np.linspace(-0.15, 0.15, len(runs))
        left.plot([policy[0, 0] for policy, _ in runs], rows, "o", color=colour)
        right.plot([values[1] for _, values in runs], rows, "o", color=colour)
    panels = (left, start_probability, "π(start | idle)"), (right, running_value, "v̂(running)")
    for ax, exact, label in panels:
        ax.axvline(exact, **style.EXACT)
        ax.set_yticks(range(len(results)), [textwrap.fill(name, 16) for name in results])
        ax.set(xlabel=label, xlim=(-0.05 * exact, 1.05 * exact), ylim=(len(results) - 0.5, -0.5))
    return [left, right]
