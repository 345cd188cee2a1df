"""Gymnasium tasks: train a policy with SB3, and collect what it does."""
