"""Requantization. A rounding arrives as the constants of `Multiplier.merged`, so none of its rules is repeated here."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from micro_kernels.primitives import requantize
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN
from micro_rt.jit.floats import round_to_int32
from micro_rt.jit.instructions import PACKED, pack
from micro_rt.jit.lanes import Word, centre
from micro_rt.jit.language import LANES, Code, Pointer, Value
from micro_rt.jit.lowered import require
from micro_rt.model.graph import Tensor

FACTOR = np.dtype(
    [
        ("real", np.float64),
        ("factor", np.int64),
        ("nudge", np.int64),
        ("negative_drop", np.int64),
        ("left_shift", np.int32),
        ("right_shift", np.int32),
    ]
)
"""One channel's multiplier."""
_SWAPPED = [start + lane for start in range(0, LANES, 4) for lane in (0, 2, 1, 3)]
"""The order of lanes in which one shuffle collects the high words of their products."""


class Scaling(Enum):
    """The cheapest expression that is exact for all channels of a multiplier."""

    HIGH_WORD = auto()
    """The right shift is 32 or more, so the high word of the product suffices. Nothing wraps."""
    HIGH_WORD_BY_SIGN = auto()
    """The same, with a drop of ``2**31`` for negative values."""
    MERGED = auto()
    """All of `MergedStages`, in 64 bits."""
    FLOAT64 = auto()

    @property
    def uses_high_word(self) -> bool:
        return self in (Scaling.HIGH_WORD, Scaling.HIGH_WORD_BY_SIGN)


def factors_of(
    multiplier: requantize.Multiplier,
    channels: int = 1,
    bits: int = 32,
    *,
    clamps_negatives: bool = False,
    allow_high_word: bool = True,
) -> tuple[Scaling, Array]:
    """How to `scale` values of so many bits, and a `FACTOR` for each channel.

    ``clamps_negatives`` says that all results up to 0 clamp to one code. Without ``allow_high_word`` neither
    form of the high word is chosen.
    """
    rounding, factors = multiplier.rounding, np.zeros(channels, FACTOR)
    if rounding is requantize.FLOAT64_ROUNDING:
        factors["real"] = multiplier.real
        return Scaling.FLOAT64, factors
    require(
        rounding in (requantize.DOUBLE_ROUNDING, requantize.SINGLE_ROUNDING, requantize.WIDE_ROUNDING)
        and bits <= rounding.accumulator_bits
    )
    require(np.all((multiplier.mantissa >= 0) & (multiplier.mantissa <= INT32_MAX)))
    require(np.all((multiplier.exponent >= -31) & (multiplier.exponent <= rounding.largest_exponent)))
    assert multiplier.merged is not None
    for name, values in multiplier.merged._asdict().items():
        factors[name] = values
    is_nonzero = factors["factor"] > 0
    nonzero = factors[is_nonzero]
    drops = set() if clamps_negatives else set(nonzero["negative_drop"].tolist())
    fits_high_word = np.all((nonzero["right_shift"] >= 32) & (nonzero["left_shift"] == 0))
    if not (fits_high_word and drops in (set(), {0}, {2**31}) and allow_high_word and bits == 32):
        return Scaling.MERGED, factors
    factors["nudge"][~is_nonzero] = 2**31
    factors["right_shift"] = np.where(is_nonzero, factors["right_shift"] - 32, 0)
    return Scaling.HIGH_WORD_BY_SIGN if any(drops) else Scaling.HIGH_WORD, factors


def in_lanes(factors: Array) -> Array:
    """Each `LANES` records as one, whose fields are vectors."""
    groups = factors.reshape(-1, LANES)
    return np.hstack([np.ascontiguousarray(groups[name]).view(np.uint8) for name in FACTOR.names or ()])


def scale(x: Value, scaling: Scaling, factor: Pointer) -> Value:
    """`Multiplier.__call__`, to int32. The factor is one for all lanes, or one for each."""
    if scaling is Scaling.FLOAT64:
        product = x.to(np.float64) * factor["real"]
        return round_to_int32((abs(product) < INT32_MAX + 0.5).where(product, INT32_MIN))
    if scaling.uses_high_word and (x.lanes, factor.lanes) == (LANES, 1):
        return _scale_by_high_word(x, scaling, factor).shuffle(_SWAPPED)
    x = (x if scaling.uses_high_word else x << factor["left_shift"].to(x.dtype)).to(np.int64)
    total = (
        x * (factor["factor"] << 32 >> 32) + factor["nudge"]
    )  # Knowing that it fits 32 bits, LLVM multiplies faster.
    if scaling is not Scaling.HIGH_WORD:
        total -= (x >> 63) & factor["negative_drop"]
    if scaling.uses_high_word:
        return (total >> 32).to(np.int32) >> factor["right_shift"]
    return (total >> factor["right_shift"].to(np.int64)).to(np.int32)


def _scale_by_high_word(x: Value, scaling: Scaling, factor: Pointer) -> Value:
    """Multiplies even and odd lanes where they lie, which is much faster than widening. The result is `_SWAPPED`."""
    multiplier, nudge, halves = factor["factor"].splat(LANES // 2) << 32 >> 32, factor["nudge"], []
    for half in (x.view(np.int64), x.shuffle(lane | 1 for lane in range(LANES)).view(np.int64)):
        total = (half << 32 >> 32) * multiplier + nudge
        halves.append((total - (half & 2**31) if scaling is Scaling.HIGH_WORD_BY_SIGN else total).view(np.int32))
    high_words = halves[0].shuffle(((lane | 1) + LANES * (lane % 2) for lane in _SWAPPED), halves[1])
    return high_words >> factor["right_shift"]


def clamp_arguments(clamp: Clamp, y: Tensor) -> dict[str, int | Array]:
    """A clamp that keeps codes within the type of ``y``."""
    whole = Clamp.spanning(y.dtype)
    require(whole.low <= clamp.low <= clamp.high <= whole.high and clamp.low % 1 == clamp.high % 1 == 0)
    return {"low": int(clamp.low), "high": int(clamp.high), "centre": centre(y)}


class EmitClamp:
    """The code of the clamp in a routine that was given `clamp_arguments`."""

    def __init__(self, code: Code) -> None:
        self.low, self.high, self.centre = (code.number(name).to(np.int32) for name in ("low", "high", "centre"))

    def __call__(self, codes: Value) -> Value:
        return codes.clamp(self.low, self.high)

    def word(self, codes: Sequence[Value]) -> Value:
        return Word.PAIR.join([self(each) - self.centre for each in codes])


def stage_arguments(
    stage: requantize.OutputStage, y: Tensor, channels: int = 1, bits: int = 32
) -> tuple[Scaling, dict[str, int | Array]]:
    """The option and the arguments of an `EmitOutputStage`."""
    require(y.dtype.kind in "iu" and y.dtype.itemsize <= 4 and INT32_MIN <= stage.offset <= INT32_MAX)
    scaling, factors = factors_of(
        stage.multiplier,
        channels,
        bits,
        clamps_negatives=stage.clamp.low >= stage.offset,
        allow_high_word=stage.offset == centre(y),
    )
    return scaling, {"factors": factors, "offset": stage.offset, **clamp_arguments(stage.clamp, y)}


class EmitOutputStage:
    """The code of an `OutputStage`. Its table of factors has a record for each channel, or has them `in_lanes`."""

    def __init__(self, code: Code, scaling: Scaling, lanes: int = 1) -> None:
        self._scaling, self._clamp, self._offset = scaling, EmitClamp(code), code.number("offset").to(np.int32)
        self._factors = code.table("factors", FACTOR).view(FACTOR, lanes)
        self._low, self._high = (
            (bound - self._clamp.centre).to(np.int16).splat(2 * LANES) for bound in (self._clamp.low, self._clamp.high)
        )

    def __call__(self, accumulators: Value, record: Value | int = 0) -> Value:
        """The codes, as int32."""
        return self._clamp(scale(accumulators, self._scaling, self._factors + record) + self._offset)

    def word(self, accumulators: Sequence[Value], channel: Value | None = None) -> Value:
        """Two accumulators as a word: those of a channel and the next, or two that share the first multiplier."""
        records: list[Value | int] = [0, 0] if channel is None else [channel, channel + 1]
        pairs = zip(accumulators, records, strict=True)
        if not self._scaling.uses_high_word:
            return Word.PAIR.join([self(each, record) - self._clamp.centre for each, record in pairs])
        first, second = (_scale_by_high_word(each, self._scaling, self._factors + record) for each, record in pairs)
        # The offset is the centre, so it cancels. Saturating to int16 first halves the clamp's work.
        codes = pack(first, second).shuffle(PACKED.index(lane + LANES * part) for lane in _SWAPPED for part in (0, 1))
        return codes.clamp(self._low, self._high).view(np.int32)
