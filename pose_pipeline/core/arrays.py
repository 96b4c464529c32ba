"""Names for array types. Shapes and units are given where each is used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Image = NDArray[np.uint8]
"""An upright picture: (height, width, 3) RGB, or (height, width) grey."""
