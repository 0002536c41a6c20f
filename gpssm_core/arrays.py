"""The array type that the core computes with."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
