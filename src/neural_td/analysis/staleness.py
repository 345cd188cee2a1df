"""Check a finished study against the files that it was made from, for `neural-td verify`."""

from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from neural_td.analysis.results import stored_config
from neural_td.digests import digest_of
from neural_td.errors import StudyError
from neural_td.files import read_json
from neural_td.inputs import changed_inputs, is_found, working_folder_of
from neural_td.pipeline import own_code
from neural_td.pipeline.integrity import inputs_in
from neural_td.pipeline.records import COPIED, PROVENANCE
from neural_td.study.cells import policy_name
from neural_td.study.task_kinds import task_from


@dataclass
class Staleness:
    """What has become of the things that a study was made from.

    Attributes:
        changed: The user's files that have changed since, so that the study's results no longer follow from them.
        missing: Those that are not found, as when the study was copied without them.
        other_code: Whether neural-td's own code has changed. The results still hold for the recorded commit.
    """

    changed: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    other_code: bool = False


def _add_format_3(found: Staleness, folder: Path) -> None:
    """Format 3 kept a digest of the files that each task's config led to, beside the task's policy."""
    study = stored_config(folder)
    for name, config in study.tasks.items():
        link = folder / "policies" / f"{policy_name(name, study.first_policy)}.json"
        digests = read_json(link)["settings"]["own"]["digests"] if link.exists() else {}
        try:
            files = task_from(name, config).input_files if digests else {}
        except StudyError:
            found.missing |= {f"tasks.{name}.{key}" for key in digests}
        else:
            found.changed |= {f"tasks.{name}.{key}" for key in files if digest_of(files[key]) != digests.get(key)}


def _add_record(found: Staleness, record: dict[str, Any]) -> None:
    for name in changed_inputs(inputs_in(record), Path.cwd()):
        (found.changed if is_found(name, Path.cwd()) else found.missing).add(name)
    found.other_code |= "code" in record and own_code.has_changed(record["code"])


def staleness(folder: Path) -> Staleness:
    """Compare a study's inputs, as they are now, with its records."""
    folder = folder.absolute()
    provenance = read_json(folder / PROVENANCE)
    version, found = provenance["format_version"], Staleness()
    if "left_out" in provenance:  # a published copy stands for the commit that made it
        return found
    with chdir(working_folder_of(folder)):
        found.other_code = version < 4
        if version == 3:
            _add_format_3(found, folder)
        for record in provenance["artifacts"].values():
            if COPIED not in record:
                _add_record(found, record)
    return found
