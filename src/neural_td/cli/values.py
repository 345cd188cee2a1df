"""The commands that learn a value function from a log, and apply it."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neural_td.errors import DataError

_COLUMN_HELP = (
    "Say which column has a role, as in reward=pay, terminated=not:alive or terminated=none. Repeat for more. The "
    "roles are obs, next_obs, reward, terminated, truncated, done, start, final, valid, episode, env, step, context, "
    "ignore, after_end and timing."
)


def _column_roles(arguments: list[str]) -> dict[str, str]:
    """Read the arguments of `--column`. The last for a role counts."""
    roles = {}
    for argument in arguments:
        role, _, name = argument.partition("=")
        if not role or not name:
            raise DataError(f"--column takes ROLE=NAME, as in reward=pay, not {argument!r}")
        roles[role] = name
    return roles


def evaluate(
    files: Annotated[
        list[Path],
        Argument(
            help="A log of transitions: CSV, JSON lines, Parquet, NPZ, HDF5 or a dataset's folder. "
            "Give several logs to compare their policies."
        ),
    ],
    gamma: Annotated[float, Option(help="The discount factor, such as 0.99.")],
    out: Annotated[Path, Option(help="The folder for values.csv, model.npz, summary.json and report.html.")],
    obs: Annotated[str | None, Option(help="The columns that hold the state, as in position,velocity.")] = None,
    column: Annotated[list[str] | None, Option(metavar="ROLE=NAME", help=_COLUMN_HELP)] = None,
    by: Annotated[
        str | None, Option(help="The column that names each row's policy, to compare policies in one log.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The random seed.")] = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Write into --out even if it holds files.")] = False,
) -> None:
    """Estimate the value of the policy that made a log, or compare several policies. No tuning is needed."""
    from neural_td.data.logs.declarations import Unsettled, options
    from neural_td.evaluation import procedure
    from neural_td.evaluation.inputs import MOST_POLICIES
    from neural_td.evaluation.outputs import FILES, check_folder, comparison_files

    columns = _column_roles(column or [])
    data = {str(file): file for file in files} if len(files) > 1 else files[0]
    is_comparison = len(files) > 1 or by or "policy" in columns
    check_folder(out, comparison_files(MOST_POLICIES) if is_comparison else FILES, overwrite, files)
    try:
        result = procedure.evaluate(data, gamma, obs=obs or (), columns=columns, by=by, seed=seed, progress=True)
    except Unsettled as error:
        # The message offers this same command, with the options that would answer its question.
        command = shlex.join(["neural-td", "evaluate", *map(str, files), "--gamma", str(gamma), "--out", str(out)])
        if seed:
            command += f" --seed {seed}"
        if overwrite:
            command += " --overwrite"
        declared = error.declared
        raise DataError(error.worded(lambda answer: f"{command} {options({**declared, **answer})}")) from None
    result.save(out, overwrite=overwrite)
    print(result.summary)
    if not is_comparison:
        print(f"The value of each row: {out / 'values.csv'}")
    print(f"Report: {out / 'report.html'}")


def predict(
    model: Annotated[Path, Argument(help="A model.npz, or the folder that evaluate wrote.")],
    file: Annotated[Path, Argument(help="A file of states, with the log's column names: CSV, Parquet, NPZ or HDF5.")],
    out: Annotated[Path, Option(help="The CSV or Parquet file to write, with a value for each row.")],
    obs: Annotated[
        str | None, Option(help="The state's columns, if their names differ from the log's. Keep the log's order.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")] = False,
) -> None:
    """Predict the values of new states, with a model that `evaluate` saved."""
    from neural_td.evaluation import predicting
    from neural_td.report.wording import counted

    count = predicting.predict(model, file, out, obs.split(",") if obs else (), overwrite)
    print(f"Wrote {counted(count, 'value')} to {out}")
