"""Names for array types, and the form in which compiled kernels take arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Image = NDArray[np.uint8]
"""An upright picture: (height, width, 3) RGB, or (height, width) grey."""


def read_only(values: ArrayLike, dtype: type) -> NDArray[Any]:
    """A contiguous read-only view. Numba compiles once per layout and flag, so kernels are given nothing else."""
    view: NDArray[Any] = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
