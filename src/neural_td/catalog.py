"""The figures and tables that a study makes. It is light to import, since the workflow reads it at every start."""

from dataclasses import dataclass

from neural_td.study.plan import Plan

STUDY_TABLES = (
    "runs.parquet",
    "curves.parquet",
    "curve_summary.parquet",
    "final_summary.parquet",
    "policies.csv",
    "comparison.csv",
    "pooled_comparison.csv",
)


@dataclass(frozen=True)
class Entry:
    chapter: str
    title: str
    table: str
    reading: str  # how to read it, whatever the data


_BANDS = "Lines are means over seeds, and bands are 95% intervals of the mean."
_CONSTANT = "The grey line is the best constant prediction."

FIGURES = {
    "figure2": Entry(
        "main",
        "Figure 2: averaged Bellman error",
        "curve_summary.parquet",
        f"The mean of δ² over held-out transitions; lower is better. {_BANDS} {_CONSTANT} Where two arms have the "
        "same radius, or neither ball binds, their lines lie on each other.",
    ),
    "figure3": Entry(
        "main",
        "Figure 3: distance to initialisation ÷ radius",
        "curve_summary.parquet",
        f"At 1 the weights sit on the surface of the ball, and the radius limits what is learned. {_BANDS}",
    ),
    "figure4": Entry(
        "main",
        "Figure 4: gradient difference",
        "curve_summary.parquet",
        "How far the gradient at the latest state has moved from what it was at initialisation. A model that is "
        f"linear in its weights would stay at 0. {_BANDS}",
    ),
    "value_error": Entry(
        "main",
        "True value error over time",
        "curve_summary.parquet",
        "The RMS difference between the learned values and the returns of held-out episodes, which the paper does "
        f"not measure. {_BANDS} {_CONSTANT} A line above it does worse than knowing the mean value alone.",
    ),
    "final_error": Entry(
        "main",
        "Final error against width",
        "final_summary.parquet",
        f"Both errors at the last step: means over seeds, with 95% intervals. {_CONSTANT} Bars that overlap are no "
        "test, since the arms share their seeds; the paired ratios are.",
    ),
}


def figures_of(chapter: str) -> list[str]:
    return [name for name, entry in FIGURES.items() if entry.chapter == chapter]


def artifacts(plan: Plan) -> list[str]:
    """The files that the report rests on, relative to the study's folder."""
    return [
        "config.json",
        *(f"policies/{task}.json" for task in plan.tasks),
        *(f"trajectories/{source}.json" for source in plan.sources),
        *(f"td/{job}.npz" for job in plan.jobs),
        *(f"tables/{name}" for name in STUDY_TABLES),
        *(f"figures/{name}.{kind}" for name in FIGURES for kind in plan.study.figures.written),
    ]
