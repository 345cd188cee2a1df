"""The table of tuning's trials."""

import pandas as pd

from neural_td.analysis.evidence import Evidence, Tables
from neural_td.analysis.leading import leading_cells
from neural_td.core.settings import Options


def tables(evidence: Evidence) -> Tables:
    rows = []
    for labels, cell in leading_cells(evidence, [each for each in evidence.finished if each.result.tunings]):
        searches = zip(
            cell.result.policies.tolist(), cell.result.chosen, cell.result.tunings, cell.at_edge, strict=True
        )
        for policy, chosen, tuning, edges in {each[0]: each for each in searches}.values():
            for values, error in tuning["trials"]:
                others = Options({key: value for key, value in values.items() if key != "step_size"})
                tried = {"step_size": values.get("step_size", cell.cell.setting.algorithm.step_size)}
                tried |= {"settings": str(others), "error": error, "chosen": values == chosen}
                rows.append(labels | {"policy": policy} | tried | {"at_edge": ", ".join(edges) * (values == chosen)})
    return {"tuning_trials.csv": pd.DataFrame(rows)}
