"""Check a results folder against its hashes, and compare it with another."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from neural_td.analysis.released import upgraded
from neural_td.analysis.statistics import LEVEL, holm, t_quantile, unit_count
from neural_td.analysis.storage import read_table
from neural_td.config import parse_config
from neural_td.errors import StudyError
from neural_td.files import read_json
from neural_td.pipeline.artifacts import check_version
from neural_td.pipeline.integrity import leftovers, matches
from neural_td.pipeline.packed import ARCHIVE, Packed
from neural_td.pipeline.records import PROVENANCE

_LABELS = (
    *("experiment", "variant", "task", "depth", "width", "arm", "baseline", "radius", "metric", "step", "definition"),
    *("family", "update", "horizon", "laziness", "scaling", "omega", "reach", "quantity", "fit", "series", "factor"),
    *("case", "step_size", "gamma", "model", "ball", "question"),
)
# These tables follow from the others, or list states that another policy does not visit.
_NOT_COMPARED = ("tables/claims.csv", "tables/race_winners.csv", "tables/learned_values.parquet")
# Settings that change what is drawn or sampled, but not what is estimated.
_INCIDENTAL = ("study", "figures", "engine", "device", "seeds", "first_seed")
# So do these, once the intervals are over policies.
_POLICY_KEYS = ("policies", "first_policy", "seed", "collection_seed")
# Differences this small are rounding, however narrow the intervals.
_RELATIVE, _ABSOLUTE = 1e-3, 1e-9
_MOST_EXAMPLES = 3
_MAIN_EXPERIMENTS = ("main", "sweep", "race")
_NAMING_THE_STUDY = ("tables/runs.parquet", "tables/curves.parquet")


@dataclass(frozen=True)
class Agreement:
    """The result of comparing two studies.

    `verdict` is `identical`, `statistically consistent`, `different` or `not comparable`, and `where` has the details.
    """

    verdict: str
    where: list[str]


def _provenance(folder: Path) -> dict[str, Any]:
    """Read a study's provenance. Its `artifacts` lack what a published copy leaves out, but `tables` names all."""
    try:
        provenance = read_json(folder / PROVENANCE)
        check_version(folder / PROVENANCE, provenance)
    except (OSError, ValueError, KeyError, TypeError):
        raise StudyError(f"{folder} is not a finished study: it has no readable {PROVENANCE}.") from None
    written, left_out = provenance["artifacts"], provenance.get("left_out", ())
    present = {name: record for name, record in written.items() if name not in left_out}
    return provenance | {"artifacts": present, "tables": {name for name in written if name.startswith("tables/")}}


def faults(folder: Path) -> Iterator[str]:
    """Yield a line for each recorded file that is missing or has changed, or is left from an earlier config."""
    artifacts = _provenance(folder)["artifacts"]
    for path in leftovers(folder, artifacts):
        yield f"an earlier config left {path.relative_to(folder)}"
    if (packed := Packed.of(folder)) and not packed.is_whole(folder):
        yield f"{ARCHIVE} does not match its checksum"
    for name, record in artifacts.items():
        path = folder / name
        if not path.exists():
            yield f"{name} is missing"
        elif not matches(path, record["sha256"]):
            yield f"{name} has changed since its job wrote it"


def _p_values(rows: pd.DataFrame, column: str, seeds: int) -> np.ndarray:
    """Welch's two-sided tests of equal means, with standard errors read from the intervals."""
    names, samples = pd.Index([column, "ci_low", "ci_high"]), []
    sides = {side: rows[names + side].to_numpy(float).T for side in ("", "'")}
    with np.errstate(all="ignore"):
        # An interval that was taken in logarithms is symmetric there.
        in_logs = [(low > 0) & np.isclose(low * high, mean**2, 1e-5, 0) for mean, low, high in sides.values()]
        for side, values in sides.items():
            mean, low, high = np.where(in_logs[0] & in_logs[1], np.log(values), values)
            counts = {"seeds": rows.get(f"seeds{side}", seeds), "policies": rows.get(f"policies{side}", 1)}
            counts["units"] = rows.get(f"units{side}", np.nan)
            units = np.maximum(unit_count(counts), 2)
            samples.append((mean, np.sqrt(units) * (high - low) / (2 * t_quantile(units)), units))
        p_values = stats.ttest_ind_from_stats(*samples[0], *samples[1], equal_var=False).pvalue
    means = [mean for mean, _, _ in samples]
    same = np.isclose(means[0], means[1], _RELATIVE, _ABSOLUTE, equal_nan=True)
    # Where a seed diverged there is no mean to test. Without an interval, finite means must simply agree.
    untestable = np.isnan(p_values) & ~np.isfinite(means).all(axis=0)
    return np.where(same | untestable, 1.0, np.nan_to_num(p_values))


def _row_label(row: pd.Series, keys: list[str]) -> str:
    """Describe a row by its labels, as in `task cartpole, width 64`."""
    labels = {key: row[key] for key in keys if pd.notna(row[key]) and row[key] != ""}
    return ", ".join(f"{key} {each:g}" if isinstance(each, float) else f"{key} {each}" for key, each in labels.items())


def _unmatched(name: str, left: pd.DataFrame, right: pd.DataFrame, keys: list[str]) -> Iterator[str]:
    """Yield a line if a table has rows in only one of the two studies."""
    alone = pd.concat([left[keys].drop_duplicates(), right[keys].drop_duplicates()]).drop_duplicates(keep=False)
    if len(alone):
        yield f"{name}: {len(alone):,} rows are in one study alone, such as {_row_label(alone.iloc[0], keys)}"


def _divergence(one: Path, other: Path) -> tuple[list[str], bool]:
    """Compare how often each arm diverges in two studies, by Fisher's exact test.

    It returns lines about the arms that differ, and whether every main run diverged in both.

    The tests of means cannot see this, since a cell has none once a run in it diverges.
    """
    keys, counts = ["experiment", "task", "arm"], []
    for folder in (one, other):
        cells = read_table(folder / "tables/final_summary.parquet").query("metric == 'distance'")
        cells["completed"] = cells["seeds"] - cells["diverged"]
        counts.append(cells.groupby(keys)[["diverged", "completed"]].sum())
    rows = counts[0].join(counts[1].add_suffix("'"), how="inner")
    rows = rows[rows["diverged"] + rows["diverged'"] > 0]
    p_values = holm(np.array([stats.fisher_exact(each).pvalue for each in rows.to_numpy().reshape(-1, 2, 2)]))
    lines = [
        f"{_row_label(row, keys)}: {row['diverged']} runs diverged, against {row.iloc[-2]}"
        for _, row in rows[p_values < LEVEL].reset_index().iterrows()
    ]
    finished = [bool(each.loc[each.index.isin(_MAIN_EXPERIMENTS, "experiment"), "completed"].any()) for each in counts]
    if finished[0] != finished[1]:
        lines.insert(0, f"every run of the main experiment diverged in {other if finished[0] else one}")
    return lines[:_MOST_EXAMPLES], not any(finished)


def _statistical_differences(
    one: Path, other: Path, names: list[str], seeds: int, same_policies: bool, same_format: bool
) -> Iterator[str]:
    """Yield lines about the rows of the named tables that differ between two studies beyond chance.

    Each table has an equal part of the 5% level, so that a large one does not weaken the tests of the small ones.
    """
    tables = {name: [upgraded(read_table(folder / name)) for folder in (one, other)] for name in names}
    tables = {name: both for name, both in tables.items() if "ci_low" in both[0]}
    for name, (left, right) in tables.items():
        column = next(each for each in ("mean", "ratio", "estimate", "needed_radius") if each in left)
        keys = [label for label in _LABELS if label in left and label in right]
        keys = [key for key in keys if key != "step_size" or name.startswith("tables/theory")]  # elsewhere it is tuned
        rows = left.merge(right, on=keys, suffixes=("", "'"))
        if same_format:  # a later format has more rows
            yield from _unmatched(name, left, right, keys)
        if np.isfinite(left[column]).any() != np.isfinite(right[column]).any():
            yield f"{name}: one study has no finite {column} at all"
        if not same_policies and "task" in rows and "policies" in rows:  # an interval over seeds is of one policy
            rows = rows[rows["policies"] > 1]
        adjusted = holm(_p_values(rows, column, seeds))
        if count := int((adjusted < LEVEL / len(tables)).sum()):
            yield f"{name}: {count:,} of {len(rows):,} rows differ beyond chance, such as"
            for _, row in rows.iloc[np.argsort(adjusted, kind="stable")[: min(count, _MOST_EXAMPLES)]].iterrows():
                ours, theirs = row[column], row[f"{column}'"]
                yield f"  {_row_label(row, keys)}: {ours:.4g} against {theirs:.4g}"


def _changed_settings(one: Any, other: Any, incidental: tuple[str, ...], key: str = "") -> Iterator[str]:
    """Yield a line for each config key that differs between two studies, except the `incidental` ones."""
    if isinstance(one, dict) and isinstance(other, dict):
        free_names = key == "tasks." or key.endswith(("env_kwargs.", "hyperparameters.", "arms."))
        for name in [name for name in one | other if name not in incidental or free_names]:
            yield from _changed_settings(one.get(name), other.get(name), incidental, f"{key}{name}.")
    elif one != other:
        yield f"config {key[:-1]}: {one!r:.50} against {other!r:.50}"


def _changed_verdicts(one: Path, other: Path) -> tuple[list[str], bool]:
    """Describe the claims whose verdicts differ, and say if one flipped between supported and contradicted."""
    claims = read_table(one / "tables/claims.csv").merge(read_table(other / "tables/claims.csv"), on="id")
    moved = claims[claims["verdict_x"] != claims["verdict_y"]]
    flipped = ((moved["verdict_x"] != "inconclusive") & (moved["verdict_y"] != "inconclusive")).any()
    lines = [f"claim “{row.claim_x}”: {row.verdict_x} against {row.verdict_y}" for row in moved.itertuples()]
    return lines or [f"all {len(claims)} shared claims have the same verdict"], bool(flipped)


def _same_runs(one: Path, other: Path) -> bool:
    """Return whether two tables of runs are equal, apart from the study's name and the ids that depend on it."""
    left, right = (read_table(each).drop(columns=["study", "run_id"], errors="ignore") for each in (one, other))
    return left.equals(right)


def compare_studies(one: Path, other: Path) -> Agreement:
    """Say whether two studies agree. That is judged on tables and figures, since other files carry timestamps."""
    first, second = _provenance(one), _provenance(other)
    shared = [k for k in first["artifacts"] if k in second["artifacts"] and k.startswith(("tables/", "figures/"))]
    changed = [name for name in shared if first["artifacts"][name]["sha256"] != second["artifacts"][name]["sha256"]]
    changed = [name for name in changed if not (name in _NAMING_THE_STUDY and _same_runs(one / name, other / name))]
    studies = [parse_config(each["config"]) for each in (first, second)]
    over_policies = all(len(study.policy_numbers) > 1 for study in studies)
    incidental = _INCIDENTAL + _POLICY_KEYS if over_policies else _INCIDENTAL
    settings = list(_changed_settings(studies[0].model_dump(), studies[1].model_dump(), incidental))
    same_format = first["format_version"] == second["format_version"]
    lacking = sorted(first["tables"] ^ second["tables"]) if same_format and not settings else []
    if not changed and not settings and not lacking:
        return Agreement("identical", [f"{len(shared)} tables and figures have the same bytes"])
    tables = [name for name in changed if name.endswith((".csv", ".parquet")) and name not in _NOT_COMPARED]
    if (first["format_version"] < 3) != (second["format_version"] < 3):  # arithmetic means against geometric ones
        tables = [name for name in tables if not name.endswith("_summary.parquet")]
    seeds = min(10, *(study.seeds for study in studies))
    found = [f"{name} is in one study alone" for name in lacking]
    found += _statistical_differences(one, other, tables, seeds, not over_policies, same_format and not settings)
    diverging, nothing_to_compare = _divergence(one, other)
    verdicts, flipped = _changed_verdicts(one, other)
    summary = (
        f"{len(changed)} of {len(shared)} tables and figures have other bytes: {', '.join(changed[:_MOST_EXAMPLES])}"
    )
    where = [summary + ", …" * (len(changed) > _MOST_EXAMPLES), *settings, *found, *diverging, *verdicts]
    if found or diverging or flipped or settings:
        return Agreement("different", where)
    if nothing_to_compare:
        return Agreement("not comparable", ["every run of the main experiment diverged in both"])
    return Agreement("statistically consistent", where)
