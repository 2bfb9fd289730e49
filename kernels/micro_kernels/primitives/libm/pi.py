"""The leading base-256 digits of the constants that reduce a large angle."""

import numpy as np

from micro_kernels.primitives.fixed_point import widen

TWO_OVER_PI_DIGITS = widen(
    np.frombuffer(bytes.fromhex("A2F9836E4E441529FC2757D1F534DDC0DB6295993C439041FE5163ABDEBBC561"), np.uint8)
)
"""The first has weight 1/256."""

HALF_PI_DIGITS = widen(np.frombuffer(bytes.fromhex("C90FDAA22168C234C4C6"), np.uint8))
"""The first has weight 1/128."""
