#!/usr/bin/env bash
# Make this folder's fixtures with commit 26d988b, from the repository's root and with .venv active.
# They are evidence of what that release wrote, so there is no reason to run this again.
set -euo pipefail
here=$PWD/tests/released/format2
work=$(mktemp -d)
git clone --quiet . "$work" && cd "$work" && git checkout --quiet 26d988b
export PYTHONPATH=$work/src:$work/tests

python -c 'import logged; logged.walk(150).to_csv("walk.csv", index=False)'
cp "$here/mine.py" .
snakemake --cores 2 --quiet --configfile "$here/every_key.yaml"
XZ_OPT=-9e tar --create --xz --file "$here/study.tar.xz" --owner 0 --group 0 --numeric-owner \
  --exclude logs --exclude benchmarks --exclude '*.kept' \
  walk.csv mine.py results/released results/_store

python "$here/program.py" | tail -n 1 | python -m json.tool --indent 1 >"$here/numbers.json"
cp values/model.npz "$here"
python -c 'import neural_td; print(*neural_td.ValueModel.load("values").value([0, 0.5, 1, 1.5, 2]))' >"$here/model.txt"
