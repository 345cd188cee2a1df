"""The figures and tables that a study makes. It is light to import, since the workflow reads it at every start."""

from dataclasses import dataclass

from neural_td.study.plan import Plan

THEORY_EXPERIMENTS = ("identities", "rate", "mixing", "approximation", "width", "single_layer", "conjecture")
TABLES = {
    "main": (
        *("runs.parquet", "curves.parquet", "curve_summary.parquet", "final_summary.parquet"),
        *("policies.csv", "comparison.csv", "pooled_comparison.csv"),
    ),
    "robustness": (
        *("needed_radius.csv", "radius_exponent.csv", "tuning.csv", "disagreement.parquet", "learned_values.parquet"),
    ),
    "theory": tuple(f"theory_{name}.csv" for name in (*THEORY_EXPERIMENTS, "figure1", "stability", "fits")),
}
CLAIM_TABLES = ("claims.csv", "claims.tex", "comparison.tex")


@dataclass(frozen=True)
class Entry:
    chapter: str
    title: str
    table: str
    reading: str  # how to read it, whatever the data


_BANDS = "Lines are means over seeds, and bands are 95% intervals of the mean."
_CONSTANT = "The grey line is the best constant prediction."
_GEOMETRIC = "Points are geometric means over seeds, with 95% intervals."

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
    "radius_map": Entry(
        "robustness",
        "Final error by radius and width",
        "final_summary.parquet",
        "Means over seeds; darker is better. The lines are the schedules. Above the white mark, which is how far "
        "the weights go without a ball, the ball stops binding.",
    ),
    "needed_radius": Entry(
        "robustness",
        "The smallest adequate radius",
        "needed_radius.csv",
        "Geometric means over seeds with 95% intervals, for each meaning of “adequate”. A hollow point has seeds "
        "outside the swept range. If decay were justified, the lines would run parallel to the dashed one.",
    ),
    "baselines": Entry(
        "robustness",
        "Other balls, and the linearised network",
        "final_summary.parquet",
        f"Final errors: means over seeds, with 95% intervals. {_CONSTANT}",
    ),
    "step_grid": Entry(
        "robustness",
        "Error against step size",
        "final_summary.parquet",
        "Means and 95% intervals on the validation seeds and episodes, with a ring around each arm's choice. A step "
        f"at which a seed diverged has no point. {_CONSTANT}",
    ),
    "sensitivity": Entry(
        "robustness",
        "Constant ÷ decaying as one choice changes",
        "comparison.csv",
        "Geometric means over seeds with 95% intervals; left of 1 favours the constant radius. A hollow point is a "
        "cell where a bounded activation cannot reach the true values.",
    ),
    "metric_agreement": Entry(
        "robustness",
        "The two errors' verdicts on each cell",
        "comparison.csv",
        "Each point is constant ÷ decaying in one cell of the grid or of the variations. In the shaded quarters the "
        "two errors rank the arms in opposite ways.",
    ),
    "learned_map": Entry(
        "robustness",
        "True and learned values over the visited states",
        "learned_values.parquet",
        "Held-out states of the task with the fewest features, by the first two, or by the number of a discrete "
        "state. Learned values are means over seeds, on the same scale as the true ones.",
    ),
    "learned_episode": Entry(
        "robustness",
        "True and learned values along one episode",
        "learned_values.parquet",
        f"The first held-out episode of each task. {_BANDS}",
    ),
    "figure1": Entry(
        "theory",
        "Figure 1: gradient splitting",
        "theory_figure1.csv",
        "Linear TD with two weights on a ring of three states, over the contours of f = 𝒩. TD's direction −h and the "
        "gradient's −½∇f differ, but reach equally far along a − θ. The thin lines follow each to the optimum a.",
    ),
    "identities": Entry(
        "theory",
        "The identities' residuals",
        "theory_identities.csv",
        "Geometric means over random chains, with the range. Float64 rounds at about 1e-16.",
    ),
    "rate": Entry(
        "theory",
        "Time-averaged 𝒩 against the horizon",
        "theory_rate.csv",
        f"With α = 1/√T. The dashed line is the bound's only explicit term, ‖θ₀ − θ*‖²/(2αT). {_GEOMETRIC}",
    ),
    "mixing": Entry(
        "theory",
        "Time-averaged 𝒩 against the mixing time",
        "theory_mixing.csv",
        f"I.i.d. sampling on the same chain is the control, since laziness also changes 𝒩 itself. {_GEOMETRIC}",
    ),
    "approximation": Entry(
        "theory",
        "ε and TD's error floor",
        "theory_approximation.csv",
        "ε is the largest error of the best network that we found in the ball, and so an upper bound. The decaying "
        f"arm has the radius ω at the narrowest width, where the arms coincide. {_GEOMETRIC}",
    ),
    "width_terms": Entry(
        "theory",
        "What shrinks with width",
        "theory_width.csv",
        f"At a fixed distance from θ₀. The dashed line has the slope −½. {_GEOMETRIC}",
    ),
    "single_layer": Entry(
        "theory",
        "Theorem B.1's step size, without its premises",
        "theory_single_layer.csv",
        f"What is left after T steps, as a share of the start. {_GEOMETRIC}",
    ),
    "conjecture": Entry(
        "theory",
        "Unprojected runs that converge, and that diverge",
        "theory_conjecture.csv",
        "Shares of seeds, with 95% Clopper-Pearson intervals. A run can do neither.",
    ),
    "stability": Entry(
        "theory",
        "With and without projection, at a long step",
        "theory_stability.csv",
        "The median and the range over seeds. A diverged run counts as infinite, and leaves the top of the panel.",
    ),
}


def figures_of(*chapters: str) -> list[str]:
    return [name for name, entry in FIGURES.items() if entry.chapter in chapters]


def tables_of(*chapters: str) -> list[str]:
    return [name for chapter in chapters for name in TABLES[chapter]]


def artifacts(plan: Plan) -> list[str]:
    """The files that the report rests on, relative to the study's folder."""
    chapters = plan.study.chapters
    return [
        "config.json",
        *(f"policies/{task}.json" for task in plan.tasks),
        *(f"trajectories/{source}.json" for source in plan.sources),
        *(f"td/{job}.npz" for job in plan.jobs),
        *(f"theory/seed{seed}.json" for seed in plan.theory_seeds),
        *(f"tables/{name}" for name in (*tables_of(*chapters), *CLAIM_TABLES)),
        *(f"figures/{name}.{kind}" for name in figures_of(*chapters) for kind in plan.study.figures.written),
    ]
