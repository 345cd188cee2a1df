"""The figures, drawn from summary tables alone."""
