"""The tables of the identities' residuals over seeds, and of the points of Figure 1."""

import pandas as pd

from neural_td.analysis.chain_tables import summary
from neural_td.analysis.evidence import Evidence, Tables
from neural_td.theory.splitting import splitting_picture


def tables(evidence: Evidence) -> Tables:
    return {
        "theory_identities.csv": summary(evidence.on_chains("identities"), ["family"]),
        "theory_figure1.csv": pd.DataFrame(splitting_picture()),
    }
