"""Row selection and concatenation for the dataclasses that hold poses as columns."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pose_pipeline.core.arrays import Bools, Ints


class ArrayTable:
    """The base of a dataclass whose attributes are all arrays with the same number of rows."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: slice | Ints | Bools | list[int]) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})
