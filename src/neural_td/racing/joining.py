"""Take over the runs of earlier entries, so that several people's methods stand in one table."""

import shutil
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from neural_td.analysis.results import is_study, stored_config
from neural_td.config import StudyConfig
from neural_td.errors import StudyError
from neural_td.experiments import catalog
from neural_td.files import file_digest, read_json, write_json, writing
from neural_td.pipeline.records import COPIED, record_path
from neural_td.study.plan import Plan


def entry_config(folder: Path, version: str) -> StudyConfig:
    """Read the config of an entry's folder. Refuse any other folder, and an entry that ran on other data."""
    if not (is_study(folder) and (study := stored_config(folder)).race.data_version):
        raise StudyError(f"{folder} is not a folder that `neural-td race` wrote.")
    if study.race.data_version != version:
        raise StudyError(
            f"{folder} was entered on version {study.race.data_version} of the race's data, and this is {version}. "
            "Its errors cannot be compared with these. Enter that method again, in another folder."
        )
    return study


@dataclass(frozen=True)
class EarlierEntrant:
    """An arm of an earlier entry's folder."""

    folder: Path
    plan: Plan
    arm: str

    def checksums(self) -> list[str]:
        """Those of its runs' files. Refuse runs that are missing or have changed."""
        found = []
        for name in (f"td/{name}.npz" for name in self.plan.jobs_of(self.arm)):
            path, record = self.folder / name, record_path(self.folder, name)
            if not (path.exists() and record.exists() and file_digest(path) == read_json(record)["sha256"]):
                raise StudyError(f"{path} is missing or has changed. Run the command that entered {self.arm} again.")
            found.append(read_json(record)["sha256"])
        return found

    def copy_to(self, folder: Path, plan: Plan, arm: str) -> None:
        """Copy its runs to the jobs of `arm` in another study, and mark them as made elsewhere."""
        own = (cell for cell in self.plan.cells if cell.arm == self.arm)
        sources = {(cell.source, setting): job for cell in own for job, setting in cell.jobs.items()}
        for name, job in plan.jobs_of(arm).items():
            old, new = f"td/{sources[job.source, job.settings[0]]}.npz", f"td/{name}.npz"
            with writing(folder / new) as temporary:
                shutil.copyfile(self.folder / old, temporary)
            write_json(record_path(folder, new), read_json(record_path(self.folder, old)) | {COPIED: True})


def earlier_entrants(
    folders: Iterable[Path], version: str, taken: Container[str], replaced: tuple[Path, str | None]
) -> dict[str, EarlierEntrant]:
    """The entrants of some folders, each once, less the one that is being `replaced`.

    One whose name is `taken`, or is another's, gets its folder's name too.
    """
    found: dict[str, EarlierEntrant] = {}
    seen: set[str] = set()
    for folder in folders:
        plan = catalog.plan_of(entry_config(folder, version), stored_features={})
        for arm in plan.study.race.entrants:
            entrant = EarlierEntrant(folder, plan, arm)
            if (folder.resolve(), arm) == replaced or (sums := set(entrant.checksums())) <= seen:
                continue
            names = (
                name for name in (arm, f"{arm} ({folder.resolve().name})") if name not in taken and name not in found
            )
            if not (name := next(names, None)):
                raise StudyError(f"two entries are both called {arm}, in folders of one name. Rename {folder}.")
            found[name] = entrant
            seen |= sums
    return found
