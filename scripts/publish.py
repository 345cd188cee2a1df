"""Publish a finished study's summary tables, figures and report: publish.py FOLDER TARGET.

A study that is a race alone is published with its data and runs, so that others can enter it.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from neural_td.analysis.results import is_study, stored_config
from neural_td.analysis.verification import faults
from neural_td.files import read_json, write_json
from neural_td.pipeline.packed import ARCHIVE, MANIFEST
from neural_td.pipeline.records import PROVENANCE
from neural_td.racing.packing import pack

LIMIT, ARCHIVE_LIMIT = 17_000_000, 10_000_000
source, target = map(Path, sys.argv[1:])
provenance = read_json(source / PROVENANCE)
artifacts = provenance["artifacts"]
names = [name for name in artifacts if name.startswith(("tables/", "figures/")) and name != "tables/curves.parquet"]
names += ["config.json", "report.html"]

if target.exists():
    if not (is_study(target) and "left_out" in (earlier := read_json(target / PROVENANCE))):
        sys.exit(f"Error: {target} is no published copy, and would be lost.")
    files = {path.relative_to(target).as_posix() for path in target.rglob("*") if path.is_file()}
    added = sorted(files - {*earlier["artifacts"], PROVENANCE, ARCHIVE, MANIFEST})
    edited = [line for line in faults(target) if not line.endswith("is missing")]
    if losses := [*(f"{name} was added" for name in added), *edited]:
        sys.exit(f"Error: in {target}, {losses[0]}, and would be lost. Move that file.")
for fault in faults(source):
    sys.exit(f"Error: in {source}, {fault}. Run the study again.")
with tempfile.TemporaryDirectory() as scratch:
    copy = Path(scratch, "copy")
    for name in names:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, copy / name)
    write_json(copy / PROVENANCE, provenance | {"left_out": sorted(set(artifacts) - set(names))})
    if stored_config(source).chapters == ["race"]:
        pack(source, copy)
        if (size := (copy / ARCHIVE).stat().st_size) > ARCHIVE_LIMIT:
            sys.exit(f"Error: the data and runs would take {size:,} bytes, past the limit of {ARCHIVE_LIMIT:,}.")
    sizes = [path.stat().st_size for path in copy.rglob("*") if path.is_file()]
    if sum(sizes) > LIMIT:
        sys.exit(f"Error: the reference would take {sum(sizes):,} bytes, past the limit of {LIMIT:,}.")
    if target.exists():
        shutil.rmtree(target)
    shutil.copytree(copy, target)
print(f"{target}: {len(sizes)} files, {sum(sizes) / 1e6:.1f} MB")
