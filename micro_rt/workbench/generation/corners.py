"""The corner cases of each operator, as sweeps over what kernels get wrong. All that a corner leaves free is random."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TypeAlias

from micro_rt.workbench.generation.sampler import Corner

Sweep: TypeAlias = list[Corner]
_Choices: TypeAlias = dict[str, Iterable[object]]

_SMALL = (*range(1, 10), 15, 16, 17)
_SIZES = (*_SMALL, *(2**power + beside for power in (5, 6, 7, 8, 9, 10, 16) for beside in (-1, 0, 1)))
"""On and beside the widths of vectors, the lengths of blocks and the ends of narrow counters."""
_ENDS = ("lowest", "highest")
_BOTH = (False, True)
_PADDINGS = ("SAME", "VALID")
_ACTIVATIONS = ("RELU", "RELU6", "RELU_N1_TO_1")
_EVERY_SHIFT = range(-31, 31)
_EVERY_CODE = (2**16,)
"""A shape with room for every 16-bit code, or every pair of 8-bit ones."""


def _sweep(**choices: Iterable[object]) -> Sweep:
    """Every combination."""
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _each(shifts: Iterable[int]) -> list[range]:
    return [range(shift, shift + 1) for shift in shifts]


def _scales(least: int, greatest: int) -> list[float]:
    return [2.0**power for power in range(least, greatest + 1)]


def _off_by_one(times: int, **choices: Iterable[object]) -> Sweep:
    """For `last_bits.revealing`."""
    return times * _sweep(**choices, error=(1, -1), plain_scales=[False], activation=["NONE"])


def _weighted(type_name: str) -> Iterator[Sweep]:
    yield _sweep(depth=_SIZES)
    yield _sweep(activation=_ACTIVATIONS, bias=_BOTH, depth=(4, 7))
    if type_name == "float32":
        yield _sweep(octaves=(4, 12, 60, 126), bias=_BOTH, depth=(1, 5))
        return
    shifts = range(-31, 8) if type_name == "int16" else _EVERY_SHIFT
    many: _Choices = {"channels": [19], "multiplier": [1], "activation": ["NONE"], "bias": [True]}
    # A multiplier below 2**-32 becomes 0.
    per_tensor: _Choices = {"per_channel": [False], "depth": [19], **many}
    yield _sweep(shifts=_each([*shifts[:47], -33]), **per_tensor)
    # TFLM refuses the rounding error of any other bias scale under so large a multiplier.
    yield _sweep(shifts=_each(shifts[47:]), plain_scales=[True], **per_tensor)
    yield _sweep(shifts=_each(range(-2, 3)), plain_scales=_BOTH, depth=(4, 19), **many)
    many |= {"channels": [127]}
    yield _sweep(shifts=[shifts, range(-33, -12), range(-12, 6)], per_channel=[True], plain_scales=_BOTH, **many)
    # The second mantissa is a tie when it is rounded to 16 bits, and the third carries.
    yield _sweep(mantissa=(0.5, 0.75 + 2**-16, 1 - 2**-24), plain_scales=[True], shifts=[range(-20, 3)], **many)
    extreme: _Choices = {
        "channels": [7],
        "activation": ["NONE"],
        "input_zero_point": _ENDS,
        "output_zero_point": ["middle"],
    }
    longest = _sweep(depth=[2**16], weights=["extreme"], window=[(1, 1)], height=[1], width=[1], **extreme)
    depths = 4, 19, 67, 1027
    yield _sweep(depth=depths, weights=["extreme"], per_channel=_BOTH, **extreme) + longest
    yield _sweep(depth=depths, weights=["one-sided"], **extreme)
    yield _sweep(saturating=(3, 9, 12, 17), output_zero_point=_ENDS)
    yield _sweep(largest_bias=[True], shifts=_each((-25, -24, -23, -8, 0, 1)), per_channel=_BOTH, **many)
    yield _sweep(input_zero_point=_ENDS, output_zero_point=_ENDS, padding=["SAME"], bias=_BOTH)


def _windows(**also: Iterable[object]) -> Iterator[Sweep]:
    windows = (1, 1), (3, 3), (2, 2), (1, 3), (3, 1), (5, 5), (4, 3)
    yield _sweep(window=windows, stride=((1, 1), (2, 2), (1, 2), (3, 1)), padding=_PADDINGS, **also)
    yield _sweep(height=[1], window=[(1, each) for each in (2, 3, 4, 5, 8, 9)], stride=((1, 1), (1, 2), (1, 3)), **also)
    yield _sweep(height=[1], width=(8, 16), depth=(4, 5), window=((1, 3), (3, 3), (2, 1)), padding=["SAME"], **also)
    yield _sweep(width=[1], window=((1, 1), (3, 1), (4, 1), (3, 3)), **also)
    yield _sweep(width=_SIZES)
    most_pixels = _sweep(height=[257], width=[257], depth=[1], channels=[1], batches=[1], window=[(2, 2)])
    yield _sweep(height=_SIZES[8:]) + most_pixels
    yield _sweep(batches=(3, 4, 5), window=windows[:4], **also) + _sweep(batches=[257])
    large = (7, 7), (8, 8), (10, 4), (9, 11), (25, 5), (16, 16), (17, 17), (1, 257), (257, 1)
    yield _sweep(window=large, padding=_PADDINGS, batches=[1], **also)
    yield _sweep(window=((3, 3), (7, 6)), height=(1, 2), width=(2, 3), padding=["SAME"])
    yield _sweep(stride=((4, 4), (5, 8), (17, 2)), padding=_PADDINGS)
    yield _sweep(stride=[(1, 257)], width=[520], padding=_PADDINGS) + _sweep(stride=[(257, 1)], height=[520])


def _convolution(type_name: str) -> Iterator[Sweep]:
    yield from _weighted(type_name)
    yield from _windows(dilation=[(1, 1)])
    # The clamp in each path for leftover pixels and channels.
    odd: _Choices = {"channels": [7], "multiplier": [1], "stride": [(1, 1)], "dilation": [(1, 1)], "padding": ["SAME"]}
    clamped: _Choices = {"activation": ["RELU_N1_TO_1"], "output_zero_point": ["middle"], "depth": (7, 8)}
    yield _sweep(window=((1, 1), (1, 3), (3, 3)), height=(1, 3), width=(7, 9), **clamped, **odd)
    dilations = (2, 2), (1, 2), (2, 1), (3, 4), (8, 8)
    yield _sweep(dilation=dilations, window=((3, 3), (2, 4)), padding=_PADDINGS)
    yield _sweep(dilation=((1, 2), (1, 5)), height=[1], window=((1, 3), (1, 4)), padding=_PADDINGS)
    yield _sweep(dilation=((1, 129), (129, 1), (1, 257), (257, 1)), window=[(3, 3)], padding=["SAME"], batches=[1])


def fully_connected(type_name: str) -> Iterator[Sweep]:
    yield from _weighted(type_name)
    yield _sweep(channels=_SIZES) + _sweep(channels=[129], depth=[641])
    yield _sweep(batches=_SIZES[2:])
    yield _sweep(channels=range(1, 6), depth=range(16, 20), batches=(1, 3))
    yield _sweep(leading=((1, 3), (2, 3), (2, 1, 2)))


def convolution(type_name: str) -> Iterator[Sweep]:
    yield from _convolution(type_name)
    most_weights = _sweep(channels=[65], depth=[129], window=[(3, 3)], height=[3], width=[3], batches=[1])
    yield _sweep(channels=_SIZES) + most_weights
    yield _sweep(groups=(2, 3, 4), depth=(1, 3, 4), window=((1, 1), (3, 3)))
    yield _sweep(window=[(1, 1)], stride=[(1, 1)], dilation=[(1, 1)], depth=(8, 17, 18, 19), channels=(4, 5, 6, 7))


def depthwise(type_name: str) -> Iterator[Sweep]:
    yield from _convolution(type_name)
    yield _sweep(multiplier=(2, 3, 4, 5, 8, 17), depth=(1, 3, 4)) + _sweep(multiplier=[257], depth=[2])
    plain: _Choices = {"multiplier": [1], "dilation": [(1, 1)]}
    yield _sweep(window=[(3, 3)], depth=(4, 5, 6, 7, 131), stride=((1, 1), (2, 2)), padding=_PADDINGS, **plain)
    if type_name != "float32":
        sums: _Choices = {"weights": ["extreme"], "input_zero_point": _ENDS, "depth": [7], "padding": ["VALID"]}
        yield _sweep(window=((3, 3), (17, 17)), **sums, **plain)


def pool(type_name: str) -> Iterator[Sweep]:
    yield _sweep(depth=_SIZES)
    yield from _windows()
    yield _sweep(activation=_ACTIVATIONS, depth=(3, 16, 19), input_zero_point=("lowest", "middle", "any"))
    # Each count of taps is another divisor.
    yield _sweep(window=[(1, taps) for taps in range(2, 33)], depth=[67], height=[1], padding=["VALID"])
    sides = (2, 2), (3, 3), (6, 6), (7, 7), (8, 8), (25, 5), (14, 14), (16, 16), (20, 20), (32, 32), (46, 47)
    whole = {"depth": 131, "batches": 1, "padding": "VALID"}
    yield [{"window": (height, width), "height": height, "width": width, **whole} for height, width in sides]


def elementwise(type_name: str) -> Iterator[Sweep]:
    yield _sweep(length=_SIZES, leading=[()])
    yield _sweep(length=_SMALL, leading=((3,), (3, 2, 5)))
    yield _sweep(shape=((1, 1, 1, 1), (257, 1), (1, 257, 257, 1), (2**16 + 1, 2)))


def binary(type_name: str) -> Iterator[Sweep]:
    yield from elementwise(type_name)
    yield _sweep(activation=_ACTIVATIONS, length=(3, 16, 19, 67))
    # A dot is a scalar. Shorter marks are a lower rank.
    lesser = ("0000", "0001", "1110", "0111", "1001", "0110", "1011", "1101", "1", "0", "11", ".")
    yield _sweep(broadcast=[pair for marks in lesser for pair in (f"1111 {marks}", f"{marks} 1111")])
    yield _sweep(broadcast=("10 01", "01 10", "1010 0101", "101 11", "11 1", "1 0", "0 1"))
    if type_name != "float32":
        yield _sweep(shifts=_each(range(-31, 15)), shape=[(1031,)])
        yield _sweep(ratio=_scales(-24, 24), shape=[(1031,)])
        # Where one scale is far smaller, an output that resolves its codes has a short shift.
        fine = ((power, range(abs(power) - 19, abs(power) - 18)) for power in range(-19, 20) if abs(power) > 2)
        yield [{"ratio": 2.0**power, "shifts": shifts, "shape": (1031,)} for power, shifts in fine]
        yield _sweep(ratio=_scales(-3, 3), plain_scales=_BOTH, shape=[_EVERY_CODE])
        # Under a ratio just beside a whole number many pairs almost cancel, and a short shift shows the last bit left.
        cancelling = [(whole * (1 + 2**-18.5)) ** sign for whole in (2, 3, 1, 5) for sign in (1, -1)]
        centred: _Choices = {f"{role}_zero_point": ["middle"] for role in ("input", "other", "output")}
        centred |= {"plain_scales": [False], "shape": [_EVERY_CODE]}
        yield _sweep(exact_ratio=cancelling, shifts=[range(-2, 0)], **centred)
        yield _sweep(exact_ratio=[1.0], length=(3, 19, 67), plain_scales=_BOTH)
        yield _sweep(ratio=_scales(-3, 3) * 6, simple_ratios=[True], shape=[(4099,)])
        yield _sweep(input_zero_point=_ENDS, other_zero_point=_ENDS, output_zero_point=_ENDS, shape=[_EVERY_CODE])
        edges = _off_by_one(2, shape=[(4096,)])
        # The input of the larger scale has the multiplier 1/2, whose last bit is rounded away.
        for position, ratio, larger in (0, 2.0, "other"), (1, 0.5, "input"):
            smaller: _Choices = {"wrong_input": [position], "ratio": [ratio], "shape": [(4096,)]}
            edges += _off_by_one(2, **smaller)
            # Under a power of two, the error shows only where the high multiplication has a tie.
            edges += _off_by_one(
                1, plain_scale=[larger], input_zero_point=["middle"], other_zero_point=["middle"], **smaller
            )
        yield edges


def softmax(type_name: str) -> Iterator[Sweep]:
    yield _sweep(length=_SIZES[:-3], leading=[()], scale=(1 / 16, 1 / 2))
    yield _sweep(length=_SIZES[-3:], leading=[()], scale=[2.0], beta=[1.0])  # A smaller scale overflows the sum.
    yield _sweep(length=_SMALL, leading=((3,), (3, 2, 5)))
    yield _sweep(shape=((257, 1), (257, 3), (2**16 + 1, 2)))
    yield _sweep(beta=(2**-6, 0.09375, 3.0, 20.0))
    if type_name != "float32":
        yield _sweep(scale=_scales(-24, 6), shape=((61, 3), (17, 67)))
        # An error in the last bits of an exponential shows in one of very many outputs.
        yield _sweep(scale=_scales(-7, -2), shape=((2**14, 3), (2**13, 10)), plain_scales=[False])
        if type_name == "int16":
            yield _off_by_one(2, scale=[2**-8], beta=[1.0], shape=[(2048, 2)])
        else:
            yield _off_by_one(1, scale=[2**-4], beta=(0.9, 1.0, 1.1), shape=[(16, 29)])


def unary(type_name: str) -> Iterator[Sweep]:
    yield from elementwise(type_name)
    if type_name != "float32":
        shape = _EVERY_CODE if type_name == "int16" else (259,)
        yield _sweep(scale=_scales(-16, 8), plain_scales=_BOTH, from_codes=[False], shape=[shape])
        yield _sweep(input_zero_point=_ENDS, output_zero_point=_ENDS, from_codes=_BOTH, shape=[shape])


def sigmoid(type_name: str) -> Iterator[Sweep]:
    yield from unary(type_name)
    if type_name == "int8":
        yield _off_by_one(2, scale=[2**-5], shape=[(259,)])


def requantizing(type_name: str) -> Iterator[Sweep]:
    yield from unary(type_name)
    if type_name != "float32":
        yield _sweep(shifts=_each(range(-31, 23)), plain_scales=_BOTH, from_codes=[True], shape=[(1031,)])
        yield _sweep(scale=_scales(-8, 3), simple_ratios=[True], from_codes=[True], shape=[(1031,)])
        yield _off_by_one(3, from_codes=[True], shifts=[range(-1, 1)], shape=[(1031,)])
