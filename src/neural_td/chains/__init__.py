"""Finite Markov chains, on which every quantity in the paper's theory can be computed exactly."""

from neural_td.chains.chain import Chain
from neural_td.chains.families import cyclic, garnet, reversible, toy_text
from neural_td.chains.learning import learn

__all__ = ["Chain", "cyclic", "garnet", "learn", "reversible", "toy_text"]
