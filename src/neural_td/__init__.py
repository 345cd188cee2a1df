"""Projected neural TD learning (Tian, Paschalidis and Olshevsky, ICLR 2023)."""

from neural_td.network import Network
from neural_td.projections import Ball, LayerBall, NeuronBall
from neural_td.training import Run, train
from neural_td.transitions import Transitions

__all__ = ["Ball", "LayerBall", "Network", "NeuronBall", "Run", "Transitions", "train"]
