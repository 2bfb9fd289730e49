"""Equality of bits, with a message that shows the first difference."""

import numpy as np


def first_difference(got, expected):
    """None if both arrays hold the same bits (any NaN equals any NaN), otherwise a description."""
    got, expected = np.asarray(got), np.asarray(expected)
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"got {got.dtype}{list(got.shape)}, expected {expected.dtype}{list(expected.shape)}"
    words = f"u{expected.itemsize}"
    differs = got.view(words) != expected.view(words)
    if expected.dtype.kind == "f":
        differs &= ~(np.isnan(got) & np.isnan(expected))
    if not differs.any():
        return None
    at = tuple(map(int, np.argwhere(differs)[0]))
    return f"{differs.sum()} of {differs.size} differ; at {at} got {got[at]!r}, expected {expected[at]!r}"


def assert_same_bits(got, expected):
    """Arrays, or lists of arrays."""
    pairs = zip(got, expected, strict=True) if isinstance(expected, list) else [(got, expected)]
    for position, (ours, theirs) in enumerate(pairs):
        difference = first_difference(ours, theirs)
        assert difference is None, f"array {position}: {difference}"
