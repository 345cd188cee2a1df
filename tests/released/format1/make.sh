#!/usr/bin/env bash
# Make this folder's fixtures with release 0.1.0, from the repository's root and with .venv active.
# They are evidence of what that release wrote, so there is no reason to run this again.
set -euo pipefail
here=$PWD/tests/released/format1
work=$(mktemp -d)
git clone --quiet . "$work" && cd "$work" && git checkout --quiet 4b5b724
export PYTHONPATH=$work/src:$work/tests

python - <<'PYTHON'
import logged
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

logged.walk(150).to_csv("walk.csv", index=False)
env = VecNormalize(make_vec_env("CartPole-v1", seed=0))
PPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0, policy_kwargs={"net_arch": [4]}).learn(64).save("saved.zip")
env.save("saved.pkl")
PYTHON
printf 'def act(observation):\n    return 1 + observation %% 2\n' >coded.py

python "$here/program.py" walk.csv | python -m json.tool --indent 1 >"$here/numbers.json"
cp model.npz "$here"
python -c 'import neural_td; print(*neural_td.ValueModel.load("model.npz").value([0, 0.5, 1, 1.5, 2]))' >"$here/model.txt"

snakemake --cores 2 --quiet --configfile "$here/every_key.yaml"
tar --create --xz --file "$here/study.tar.xz" --owner 0 --group 0 --numeric-owner \
  --exclude logs --exclude benchmarks walk.csv saved.zip saved.pkl coded.py results/released results/_store
