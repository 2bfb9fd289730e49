"""The integers on which every fixed-point function is tested."""

import random

_draw = random.Random(0).random  # the one method whose sequence Python promises to keep

EDGES = sorted(
    value
    for value in {sign * 2**k + step for sign in (1, -1) for k in range(32) for step in range(-2, 3)}
    if -(2**31) <= value < 2**31
)
"""Each power of two, on both signs, with two neighbours on each side. That includes 0 and the limits."""

VALUES = EDGES + [(int(_draw() * 2**32) - 2**31) >> (i % 2 * int(_draw() * 28)) for i in range(1000)]
"""The edges, then 1,000 seeded values: half uniform, half of any magnitude."""
