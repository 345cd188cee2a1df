"""Judge the claims, and write the LaTeX tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from neural_td.analysis.claims import COLUMNS, judged
from neural_td.analysis.latex import claims_latex, comparison_latex
from neural_td.analysis.results import Results
from neural_td.analysis.storage import write_table
from neural_td.analysis.truth import with_truth
from neural_td.errors import StudyError
from neural_td.experiments import parts
from neural_td.files import write_text
from neural_td.pipeline.stage import run_stage
from neural_td.tasks.truth import EXACT


def main(folder: str) -> None:
    results, out, rows = Results(Path(folder)), Path(folder) / "tables", []
    for chapter in results.study.chapters:
        for name, module in parts.modules(results.experiments(chapter), "claims").items():
            if name == "main" and not results.study.asks_about_decay:
                continue
            truth: dict[str, Any] = {"truth": EXACT, "truth_error": 0.0}  # on chains
            if chapter != "theory" or name in results.runs["experiment"].values:
                truth = with_truth(pd.DataFrame(index=[0]), results.runs, name).iloc[0].to_dict()
            for key, claim in module.CLAIMS.items():
                rows.append(judged(claim, results) | {"chapter": chapter, "id": key} | truth)
    claims = pd.DataFrame(rows, columns=COLUMNS)
    moved = results.table("repeats.csv", moved=True)["id"] if "repeats" in results.designs else []
    claims["did_not_repeat"] = claims["id"].isin(moved)
    for key in claims["id"][claims["id"].duplicated()]:
        raise StudyError(f"two experiments have a claim with the id {key!r}. Rename one in its CLAIMS.")
    on_chains = " On finite chains they are exact." * results.study.theory.enabled
    write_table(out / "claims.csv", claims)
    write_text(out / "claims.tex", claims_latex(claims, results.truth() + on_chains))
    write_text(out / "comparison.tex", comparison_latex(results))


if __name__ == "__main__":
    run_stage(main)
