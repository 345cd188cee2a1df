"""The paper's Figure 1, and the figure of how closely its identities hold."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neural_td.analysis.drawing import Drawings
from neural_td.analysis.panels import Panels, offsets
from neural_td.analysis.results import Results
from neural_td.analysis.theme import AMBER, PURPLE, REFERENCE_LINE, series_styles

FIGURES = Drawings()


@FIGURES.add(
    "theory_figure1.csv",
    "Figure 1: gradient splitting",
    "Linear TD with two weights on a ring of three states, over the contours of f = 𝒩. TD's direction −h and the "
    "gradient's −½∇f differ, but reach equally far along a − θ. The thin lines follow each to the optimum a.",
)
def figure1(results: Results, table: pd.DataFrame) -> Figure:
    """Draw the directions of TD and of gradient descent over the contours of 𝒩, for two weights."""
    points = {name: rows[["x", "y"]].to_numpy() for name, rows in table.groupby("series")}
    theta, target = points["theta"][0], points["target"][0]
    grid = Panels(results, table, [("", {})], "second weight", 1.3)
    ax = grid.ax
    plane = np.stack(np.meshgrid(np.linspace(-3.4, 1.6, 150), np.linspace(-0.9, 2.1, 100)), axis=-1)
    heights = np.einsum("...i,ij,...j", plane - target, points["quadratic form"], plane - target)
    ax.contour(plane[..., 0], plane[..., 1], np.sqrt(heights), 10, colors="0.85", linewidths=0.6)
    ax.plot(*np.c_[theta, target], color="black", linewidth=0.7, marker="o")
    tips, stretch = [], 1.2 / np.linalg.norm(points["splitting"])
    for name, label, colour in [("splitting", "−h(θ)", PURPLE), ("gradient", "−½∇f(θ)", AMBER)]:
        tips.append(theta - stretch * points[name][0])
        ax.plot(*points[f"{name} path"].T, color=colour, linewidth=0.6)
        ax.annotate("", tips[-1], theta, arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 1.8, "shrinkB": 0})
        ax.annotate(label, tips[-1], xytext=(5, -3), textcoords="offset points")
    along = (target - theta) / np.linalg.norm(target - theta)
    foot = theta + along * ((tips[0] - theta) @ along)  # where both arrows project onto the line to the optimum
    ax.plot(*np.array(sorted([*tips, foot], key=tuple)).T, **REFERENCE_LINE)
    for label, point in {"θ": theta, "a": target}.items():
        ax.annotate(label, point, xytext=(-9, -8), textcoords="offset points")
    ax.set_aspect("equal")
    ax.grid(False)
    return grid.finish("first weight")


@FIGURES.add(
    "theory_identities.csv",
    "The identities' residuals",
    "Geometric means over random chains, with the range. Float64 rounds at about 1e-16.",
)
def identities(results: Results, table: pd.DataFrame) -> Figure:
    """Draw each identity's residual for each family of chains."""
    names = {"lemma": "Lemma A.1", "splitting": "Eq. 9", "gradient_step": "mean path = −½∇𝒩"}
    styles = series_styles({family: family for family in table["family"]})
    y = table["quantity"].map(list(names).index) + 0.2 * offsets(table, "family", styles)
    table = table.assign(y=y, ci_low=table["smallest"].clip(1e-17), ci_high=table["largest"])
    grid = Panels(results, table, [("", {})], "", 0.45)
    grid.draw("mean", "y", "family", styles, "across", linewidth=0)
    grid.set(xscale="log", ylim=(2.5, -0.5), yticks=range(3), yticklabels=names.values())
    grid.ax.xaxis.set_major_formatter("{x:g}")
    return grid.finish("relative residual")
