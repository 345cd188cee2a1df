"""Format numbers, names and lists for the report's text and tables."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from neural_td.core.metrics import metric_named


def label(metric: str) -> str:
    """Return a metric's name for display."""
    return metric_named(metric).label


def number(value: float | None, digits: int = 3) -> str:
    """Format a number to `digits` significant digits, or in full if it is large, with a dash for a missing one."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    text = f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e7 else f"{value:z.{digits}g}"
    return text.replace("-", "−")


def interval(row: Any) -> str:
    """Format a row's confidence interval, as in `0.8 to 1.2`."""
    if row.ci_low == row.ci_high:
        return "exact"
    return "no interval" if math.isnan(row.ci_low) else f"{number(row.ci_low)} to {number(row.ci_high)}"


def decimals(value: float, places: int = 2) -> str:
    """Format a share or a ratio with a fixed number of decimals, so that a column lines up, unless it is far from 1."""
    return f"{value:.{places}f}" if 0.02 <= value < 10 else number(value, 2)


def estimate(value: float, row: Any) -> str:
    """Format a number with its row's confidence interval, if that has one, as in `1 (0.8 to 1.2)`."""
    # A third decimal keeps the ends of a narrow interval apart.
    places = 3 if row.ci_high - row.ci_low < 0.03 else 2
    ends = f" ({decimals(row.ci_low, places)} to {decimals(row.ci_high, places)})"
    return decimals(value, places) + ends * (row.ci_low < row.ci_high)


def times(ratio: float, row: Any) -> str:
    """Write a ratio as "0.5 times", with the 95% interval in its row of a table, if that has one."""
    ends = f" (95% interval {number(row.ci_low, 2)} to {number(row.ci_high, 2)})"
    return f"{number(ratio, 2)} times{ends if math.isfinite(row.ci_low) else ''}"


def every_run_failed(row: Any) -> bool:
    """Whether all of one arm's runs failed outside a race, so that a comparison's ratio is only the limit on it."""
    counts = getattr(row, "arm_failed", 0), getattr(row, "baseline_failed", 0)
    return row.experiment != "race" and getattr(row, "runs", None) in counts


def failures(row: Any) -> str:
    """Say how many runs behind a row of a comparison diverged or blew up. The text is empty if none did."""
    counts = {row.arm: getattr(row, "arm_failed", 0), row.baseline: getattr(row, "baseline_failed", 0)}
    parts = [f"{count} of {row.runs} runs of {arm}" for arm, count in counts.items() if count > 0]
    how = "diverged or ended above the flat prediction" if row.experiment == "race" else "diverged or blew up"
    return f"{listed(parts)} {how}" if parts else ""


def in_groups(items: Sequence[Any], most: int) -> list[list[Any]]:
    """Split `items` into as few groups of at most `most` as hold them, of about equal size."""
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def percent(share: float) -> str:
    """Format a share as a whole percentage, which is 0% or 100% only if the share is exactly that."""
    if math.isnan(share):
        return "–"
    if share < 0:
        return f"−{-share:.0%}" if share <= -0.005 else "about 0%"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def listed(items: Iterable[Any], word: str = "and") -> str:
    """Join items as in `a, b and c`."""
    *rest, last = [str(item) for item in items] or [""]
    return f"{', '.join(rest)} {word} {last}" if rest else last


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, as in `1 policy` or `2 policies`."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def headed(values: Iterable[Any], word: str) -> list[str]:
    """Make a column heading for each value, as in `width 64` or `infinite width`."""
    return [f"{word} {width(value)}" if math.isfinite(value) else f"infinite {word}" for value in values]


def prefixed(text: str, prefix: str) -> str:
    return prefix + text


def width(value: float) -> str:
    """Format a network's width, which may be infinite."""
    return "infinite" if math.isinf(value) else number(value, 5)


def sentence(text: str) -> str:
    """Capitalise the first letter, unless it is a symbol such as γ."""
    return text[0].upper() + text[1:] if text[0].isascii() else text


def plainly(variant: str) -> str:
    """Replace the symbols in a variation's name with words, for readers who have not met them yet."""
    words = {
        "ω": "radius",
        "γ": "discount",
        "1/√T": "1/√(steps)",
        "output scale literal": "the §2.4 scale at the same step",
    }
    for symbol, word in words.items():
        variant = variant.replace(symbol, word)
    return variant


FILTERS = {
    each.__name__: each
    for each in (
        label,
        number,
        interval,
        failures,
        every_run_failed,
        percent,
        listed,
        counted,
        headed,
        prefixed,
        width,
        sentence,
        plainly,
    )
}
