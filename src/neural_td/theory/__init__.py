"""The quantities in the paper's theorems, computed on finite chains. The experiments on them are in `experiments/`."""
