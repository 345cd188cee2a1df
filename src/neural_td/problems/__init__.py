"""Problems: tasks that need no policy, and know their true values. docs/true-values.md has a user's class."""

# Each is imported only when it is used.
SHIPPED = {
    "linear_quadratic": "neural_td.problems.linear_quadratic:LinearQuadratic",
    **{
        name: f"neural_td.problems.finite:{name}"
        for name in ("walk", "boyan", "baird", "spiral", "garnet", "reversible", "cyclic")
    },
}
