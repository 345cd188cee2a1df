"""Policy evaluation from logged transitions, with no tuning: `evaluate`, `predict` and their model."""
