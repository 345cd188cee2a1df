"""The columns without a role that hold few distinct values. Such a column may be a flag, or name a policy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from neural_td.core.arrays import Flags, Floats, Indices
from neural_td.logs.cells import labels_of, loose_numbers

MOST_LABELS = 1000


@dataclass(eq=False)
class Spare:
    """A column as the index of each row's label."""

    codes: Indices
    labels: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> Self | None:
        """Encode a column. None if it holds lists, or too many values."""
        try:
            codes, values = pd.factorize(column, use_na_sentinel=False)
        except (TypeError, NotImplementedError):  # lists and dicts
            return None
        if len(values) > MOST_LABELS or not all(map(pd.api.types.is_scalar, values)):
            return None
        return cls(codes.astype(np.int16), labels_of(values))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self | None:
        """Join the chunks of a column. None if they have too many values between them."""
        index: dict[str, int] = {}
        renamed = [np.array([index.setdefault(label, len(index)) for label in part.labels]) for part in parts]
        if len(index) > MOST_LABELS:
            return None
        codes = [new.astype(np.int16)[part.codes] for new, part in zip(renamed, parts, strict=True)]
        return cls(np.concatenate(codes), list(index))

    def numbers(self) -> Floats | None:
        """The column as numbers, with NaN in empty cells. None if it holds text."""
        values = loose_numbers(pd.Series(self.labels))
        return None if values is None else values[self.codes]

    def flags(self) -> Flags | None:
        """The column as flags, if it holds 0 and one other number."""
        if (values := self.numbers()) is None:
            return None
        values = np.nan_to_num(values)
        return values != 0 if len(np.unique(values[values != 0])) == 1 else None

    def features(self, name: str, valid: Flags) -> dict[str, Floats]:
        """The column as features of the state, by name: as it is if it holds numbers, and otherwise one-hot."""
        values = self.numbers()
        if values is not None and not np.isnan(values[valid]).any():
            return {name: np.nan_to_num(values)}
        return {f"{name}={self.labels[code]}": 1.0 * (self.codes == code) for code in np.unique(self.codes[valid])}
