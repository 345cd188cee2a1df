"""Run the workflow's scripts on a study's folder, without Snakemake."""

import runpy
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neural_td.experiments import catalog
from neural_td.files import HOME
from neural_td.pipeline.integrity import keep_users_work
from neural_td.pipeline.stage import run_recorded
from neural_td.study.plan import Plan


def run_script(folder: Path, name: str, outputs: Iterable[str], /, **arguments: Any) -> None:
    """Run `scripts/<name>.py`, and record the files that it wrote in a study's folder."""
    main = runpy.run_path(str(HOME / "scripts" / f"{name}.py"))["main"]
    paths = [folder / each for each in outputs]
    keep_users_work(folder, paths)
    run_recorded(main, folder, paths, **arguments)


@dataclass(frozen=True)
class Stages:
    """The stages of a study that follow its data."""

    plan: Plan
    folder: Path

    def write_config(self) -> None:
        arguments = catalog.config_arguments(self.plan)
        run_script(self.folder, "resolved_config", ["config.json"], **arguments, folder=self.folder)

    def td_arguments(self, name: str) -> dict[str, Any]:
        """The arguments of a TD job's script, apart from its device."""
        job, folder = self.plan.jobs[name], self.folder
        links = {n: folder / "trajectories" / f"{job.source.trajectories(n)}.json" for n in job.policies}
        return self.plan.td_arguments(name) | {"trajectories": links, "out": folder / "td" / f"{name}.npz"}

    def write_tables(self, check_jobs: bool = False) -> None:
        """With `check_jobs`, fail if a user's file changed between the jobs."""
        study = self.plan.study
        tables = [f"tables/{name}" for name in catalog.tables_of(study, *study.chapters)]
        arguments = {"config": study.model_dump(), "chapters": study.chapters, "check_jobs": check_jobs}
        run_script(self.folder, "tables", tables, **arguments, folder=self.folder)

    def write_report(self) -> None:
        """Judge the claims, draw the figures, and render the report."""
        study, folder = self.plan.study, self.folder
        run_script(folder, "claims", [f"tables/{name}" for name in catalog.CLAIM_TABLES], folder=folder)
        for chapter in study.chapters:
            run_script(folder, "figures", catalog.figure_files(study, chapter), chapter=chapter, folder=folder)
        run_script(folder, "report", catalog.REPORT_FILES, folder=folder)
