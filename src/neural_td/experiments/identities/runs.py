"""Numerical checks of the paper's identities, on three families of chains."""

from neural_td.chains import cyclic, reversible
from neural_td.core.gradients import Gradients, length
from neural_td.core.streams import Stream, generator
from neural_td.pipeline.artifacts import Design
from neural_td.theory.setup import FEATURES, Rows, Sizes
from neural_td.theory.splitting import half_gradient, linear_directions


def rows(sizes: Sizes, design: Design, seed: int) -> Rows:
    """Yield each family's relative residuals in Lemma A.1, in Eq. 9, and in treating TD as a gradient step on 𝒩."""
    rng, net = generator(seed, Stream.IDENTITY_POINTS), sizes.network(design.width, design.depth, seed)
    shape = (sizes.states, 0.0, sizes.gamma, FEATURES, seed)
    chains = {"reversible": reversible(*shape), "cyclic": cyclic(*shape), "garnet": sizes.chain(seed)}
    for family, chain in chains.items():
        jacobian = Gradients.at(net, chain.features)
        f, weighted = jacobian.values - chain.values, chain.stationary * chain.td_errors(jacobian.values)
        target, theta = rng.normal(size=(2, FEATURES))
        splitting, gradient = linear_directions(chain, target, theta)
        gap = jacobian.combined(weighted + half_gradient(chain, f))
        yield {
            "family": family,
            "lemma": abs(f @ weighted / chain.n_error(f) + 1),
            "splitting": abs(splitting @ (theta - target) / (gradient @ (theta - target)) - 1),
            "gradient_step": length(gap) / length(jacobian.combined(weighted)),
        }
