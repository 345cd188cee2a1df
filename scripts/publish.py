"""Publish a finished study's summary tables, figures and report: publish.py FOLDER TARGET."""

import shutil
import sys
from pathlib import Path

from neural_td.files import file_digest, read_json, write_json
from neural_td.pipeline.records import PROVENANCE

LIMIT = 17_000_000
source, target = map(Path, sys.argv[1:])
provenance = read_json(source / PROVENANCE)
artifacts = provenance["artifacts"]
names = [name for name in artifacts if name.startswith(("tables/", "figures/")) and name != "tables/curves.parquet"]
names += ["config.json", "report.html"]

if target.exists() and "left_out" not in read_json(target / PROVENANCE):
    sys.exit(f"Error: {target} is no published copy, and would be lost.")
if changed := [name for name in names if file_digest(source / name) != artifacts[name]["sha256"]]:
    sys.exit(f"Error: {source / changed[0]} has changed since the report was rendered. Run the study again.")
if (size := sum((source / name).stat().st_size for name in [*names, PROVENANCE])) > LIMIT:
    sys.exit(f"Error: the reference would take {size:,} bytes, past the limit of {LIMIT:,}.")
if target.exists():
    shutil.rmtree(target)
for name in names:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / name, target / name)
write_json(target / PROVENANCE, provenance | {"left_out": sorted(set(artifacts) - set(names))})
print(f"{target}: {len(names) + 1} files, {size / 1e6:.1f} MB")
