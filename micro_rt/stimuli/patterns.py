"""The kinds of seeded values. Each fills one input, with numbers that `Domain.typed` then gives the input's type."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Doubles
from micro_rt.stimuli.domains import Domain

if TYPE_CHECKING:
    from micro_rt.stimuli.seeded import RandomStream

_Shape: TypeAlias = tuple[int, ...]

_KNOT_SPACING = 8
_FLOAT32 = np.finfo(np.float32)
_CLAMPS = (0, 1, -1, 6, -6)
"""Where the activations begin to cut, and their mirror images."""
_SPECIAL = (math.nan, math.inf, 0, _FLOAT32.max, _FLOAT32.smallest_normal, _FLOAT32.smallest_subnormal)
_LARGEST_QUOTIENT = 2**30
"""A QUANTIZE casts ``value / scale`` to int32, which C leaves undefined where it does not fit."""


def _between(low: float, high: float, levels: Doubles, domain: Domain) -> Doubles:
    if domain.is_whole:
        return np.minimum(low + np.floor(levels * (high - low + 1)), high)
    return low + levels * (high - low)


def _uniform(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    return _between(domain.low, domain.high, random.uniform(*shape), domain)


def _constant(field: str, shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    value = getattr(domain, field)
    return _between(value, value, random.uniform(*shape), domain)


def _extremes(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    return np.where(random.uniform(*shape) < 0.5, domain.low, domain.high)


def _faint(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    share = 1 / (4 << int(4 * random.uniform()))
    low, high = (domain.rest + (end - domain.rest) * share for end in (domain.low, domain.high))
    low, high = (math.floor(low), math.ceil(high)) if domain.is_whole else (low, high)
    return _between(low, high, random.uniform(*shape), domain)


def _smooth(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """Random knots, joined by straight lines along every axis."""
    if not math.prod(shape):
        return _uniform(shape, domain, random)
    knots = [min(extent, 2 + extent // _KNOT_SPACING) for extent in shape]
    levels = random.uniform(*knots)
    for axis, (extent, count) in enumerate(zip(shape, knots, strict=True)):
        left, remainder = np.divmod(np.arange(extent) * (count - 1), max(1, extent - 1))
        weights = (remainder / max(1, extent - 1)).reshape(-1, *[1] * (len(shape) - axis - 1))
        before, after = levels.take(left, axis), levels.take(left + 1, axis, mode="clip")
        levels = before + (after - before) * weights
    return _between(domain.low, domain.high, levels, domain)


def _near_zero(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """Sums so small that even a left shift leaves them in range."""
    return np.clip(domain.rest + random.below(3, *shape) - 1.0, domain.low, domain.high)


def _banded(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """Each channel stays near a level of its own, so that the means and maxima of large windows vary."""
    levels = (15 * random.uniform(*shape[-1:]) + random.uniform(*shape)) / 16
    return _between(domain.low, domain.high, levels, domain)


def _peaks(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """A few values among the lowest ones, so that each alone decides a maximum or a softmax."""
    size = max(1, math.prod(shape))
    share = 1 / (2 << int(random.below(size.bit_length())))
    is_peak = random.uniform(*shape) < max(share, min(2 / size, 1 / 2))
    values = np.where(is_peak, _uniform(shape, domain, random), domain.low)
    if values.size and random.below(4):
        values.flat[-1] = values.max()  # where a loop ends
    return values


def _halfway(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """Each channel has two neighbouring codes, so that its means lie near a tie."""
    return np.minimum(_uniform(shape[-1:], domain, random) + random.below(2, *shape), domain.high)


def _sparse(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """Half are zeros, beside which an operand of a far smaller scale shows."""
    return np.where(random.below(2, *shape), _uniform(shape, domain, random), domain.rest)


def _signs(shape: _Shape, random: RandomStream) -> Doubles:
    return np.where(random.below(2, *shape), -1.0, 1.0)


def _magnitudes(exponents: range, shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """Floats of both signs, with every one of these exponents as likely."""
    powers = (exponents.start + random.below(len(exponents), *shape)).astype(np.int32)
    mantissas = 1 + random.below(2**23, *shape) / 2**23
    return _defined(_signs(shape, random) * np.ldexp(mantissas, powers), domain)


def _clamp(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """Floats on and beside the activations' limits, or the ties of the QUANTIZE that reads them."""
    places = np.array(_CLAMPS, np.float32)[random.below(len(_CLAMPS), *shape)]
    if domain.step:
        places = ((np.floor(_uniform(shape, domain, random) / domain.step) + 0.5) * domain.step).astype(np.float32)
    beside = np.spacing(np.where(places == 0, np.float32(1), places)) * (random.below(3, *shape) - 1)
    return _defined(places + beside / (1 + random.below(2, *shape)), domain)


def _special(shape: _Shape, domain: Domain, random: RandomStream) -> Doubles:
    """NaN, infinities, zeros and the ends of the finite floats. They may be few, since one NaN fills a whole sum."""
    special = _signs(shape, random) * np.array(_SPECIAL, np.float64)[random.below(len(_SPECIAL), *shape)]
    share = max(1 / (1 << 2 * int(random.below(4))), 2 / max(1, math.prod(shape)))
    return _defined(np.where(random.uniform(*shape) < share, special, _uniform(shape, domain, random)), domain)


def _defined(values: Doubles, domain: Domain) -> Doubles:
    values = np.abs(values) if domain.low > 0 else values
    bound = _LARGEST_QUOTIENT * domain.step
    return np.clip(np.nan_to_num(values), -bound, bound) if bound else values


PATTERNS: dict[str, Callable[[_Shape, Domain, RandomStream], Doubles]] = {
    "uniform": _uniform,
    "smooth": _smooth,
    "extremes": _extremes,
    "faint": _faint,
    "zero-point": partial(_constant, "rest"),
    "minimum": partial(_constant, "low"),
    "maximum": partial(_constant, "high"),
    "near-zero": _near_zero,
    "banded": _banded,
    "peaks": _peaks,
    "halfway": _halfway,
    "sparse": _sparse,
}
FLOAT_PATTERNS: dict[str, Callable[[_Shape, Domain, RandomStream], Doubles]] = {
    "wide": partial(_magnitudes, range(-4, 8)),
    "magnitudes": partial(_magnitudes, range(_FLOAT32.minexp, _FLOAT32.maxexp)),
    "tiny": partial(_magnitudes, range(_FLOAT32.minexp - _FLOAT32.nmant, _FLOAT32.minexp + 4)),
    "huge": partial(_magnitudes, range(_FLOAT32.maxexp - 4, _FLOAT32.maxexp)),
    "clamp": _clamp,
    "special": _special,
}
"""These go beyond a domain's ``low`` and ``high``."""
