#!/usr/bin/env bash
# Make this folder's fixtures with commit be5986c, from the repository's root and with .venv active.
# They are evidence of what that release wrote, so there is no reason to run this again.
set -euo pipefail
here=$PWD/tests/released/format3
work=$(mktemp -d)
git clone --quiet . "$work" && cd "$work" && git checkout --quiet be5986c
export PYTHONPATH=$work/src:$work/tests/helpers

python -c 'import logged; logged.walk(150).to_csv("walk.csv", index=False)'
cp "$here/mine.py" .
for study in every_key repeats race; do
  snakemake --cores 2 --quiet --configfile "$here/$study.yaml"
done
python scripts/publish.py results/race published
neural-td race mine:Clipped --published published --out entry

# Of an entry in the shipped race, keep just what `--with` reads, since the rest takes 83 MB.
neural-td race mine:Clipped --task LQ-4 --out shipped-entry

XZ_OPT=-9e tar --create --xz --file "$here/study.tar.xz" --owner 0 --group 0 --numeric-owner \
  --exclude logs --exclude benchmarks --exclude '*.kept' \
  walk.csv mine.py results/released results/repeats results/_store published entry \
  shipped-entry/config.json shipped-entry/{,records/}td/{race/LQ-4,classics}/*Clipped*

neural-td evaluate walk.csv --gamma 0.9 --out values
cp values/model.npz "$here"
python -c 'import neural_td; print(*neural_td.ValueModel.load("values").value([0, 0.5, 1, 1.5, 2]))' >"$here/model.txt"
