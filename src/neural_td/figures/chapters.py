"""Every figure's drawing function, by the figure's name."""

from neural_td.figures import main, robustness, theory

DRAWINGS = main.DRAWINGS | robustness.DRAWINGS | theory.DRAWINGS
