"""Judge the claims, on all runs and on subsets of them, and write the LaTeX tables."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from neural_td.analysis.claims import COLUMNS, Claim, judged
from neural_td.analysis.latex import claims_latex, comparison_latex
from neural_td.analysis.results import Results
from neural_td.analysis.storage import write_table
from neural_td.analysis.truth import with_truth
from neural_td.errors import StudyError
from neural_td.experiments import catalog, parts
from neural_td.experiments.subsets import stability
from neural_td.experiments.tabulation import evidence_of
from neural_td.files import write_text
from neural_td.pipeline.stage import run_stage
from neural_td.tasks.truth import EXACT


def _claims_by_experiment(results: Results) -> dict[str, dict[str, Claim]]:
    names = [name for chapter in results.study.chapters for name in results.experiments(chapter)]
    claims = {name: module.CLAIMS for name, module in parts.modules(names, "claims").items()}
    if not results.study.asks_about_decay:
        claims.pop("main", None)
    for key, count in Counter(key for own in claims.values() for key in own).items():
        if count > 1:
            raise StudyError(f"two experiments have a claim with the id {key!r}. Rename one in its CLAIMS.")
    return claims


def main(folder: str) -> None:
    results, out, rows = Results(Path(folder)), Path(folder) / "tables", []
    study, claims = results.study, _claims_by_experiment(results)
    on_subsets = stability(claims, results, evidence_of(study, results.folder, study.chapters)) if claims else {}
    for name, own in claims.items():
        chapter = catalog.EXPERIMENTS[name].chapter_in(study)
        truth: dict[str, Any] = {"truth": EXACT, "truth_error": 0.0}  # on chains
        if chapter != "theory" or name in results.runs["experiment"].values:
            truth = with_truth(pd.DataFrame(index=[0]), results.runs, name).iloc[0].to_dict()
        for key, claim in own.items():
            rows.append(judged(claim, results) | {"chapter": chapter, "id": key} | truth | on_subsets[key])
    table = pd.DataFrame(rows, columns=COLUMNS)
    on_chains = " On finite chains they are exact." if study.theory.enabled else ""
    write_table(out / "claims.csv", table)
    write_text(out / "claims.tex", claims_latex(table, results.truth() + on_chains))
    write_text(out / "comparison.tex", comparison_latex(results))


if __name__ == "__main__":
    run_stage(main)
