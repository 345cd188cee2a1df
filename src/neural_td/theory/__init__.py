"""Experiments on the paper's theorems. Each yields rows for one seed, which fixes a chain, θ0 and the samples."""
