"""The signal library's kernels that compute. Those that only move samples have no stages."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from micro_kernels.operators import fft, filter_bank, framing
from micro_kernels.primitives.fixed_point import saturate, wrap
from micro_rt.operators.call import Kernel
from micro_rt.workbench.explanation.stages import Explanation, bracketed, index_in, number


def _note_input(calc: Explanation, name: str = "x", position: int = 0) -> int:
    """The element at the output's place."""
    array = calc.operand(position)
    where = f"input {position} at {bracketed(index_in(array.shape[1:], calc.flat_index))}"
    return int(calc.note(name, array.flat[calc.flat_index], where))


def _note_word(calc: Explanation, name: str, value: int, how: str, shift: int = 0, bits: int = 32) -> int:
    """An unsigned value of up to 64 bits, shifted right and narrowed."""
    result = (value % 2**64 >> shift) % 2**bits
    return int(calc.note(name, result, f"{how} >> {shift}" if shift else how, Fraction(value, 2**shift)))


def window(calc: Explanation) -> None:
    x, weights, shift = _note_input(calc), calc.operand(1), calc.params.shift
    place = calc.flat_index % weights.size
    product = x * calc.note("weight", weights[place], f"input 1 at [{place}]")
    shifted = calc.note("product", product >> shift, f"x * weight >> {shift}", Fraction(product, 2**shift))
    calc.note("output", saturate(shifted, 16), "saturated to int16")


def auto_scale(calc: Explanation) -> None:
    frame = calc.operand(0)[:, : calc.call.outputs[0].size]
    calc.note("peak", framing.peak_as_found(frame), "the largest magnitude after the last -32768")
    bits = calc.note("scale bits", framing.headroom(frame), "15 less its bit length, or 0 without a peak")
    if calc.position == 0:
        scaled = _note_input(calc) << bits
        calc.note("output", wrap(scaled, 16), f"x << {bits}", Fraction(scaled))


def transform(calc: Explanation) -> None:
    """Every input reaches every output through many roundings, so this shows only what they add up to."""
    *row, place = calc.index
    x, length = calc.operand(0)[(0, *row)].astype(np.float64), calc.params.fft_length
    if calc.call.kernel is fft.irfft:
        ideal = np.fft.irfft(x[: length + 2].view(np.complex128), length)[place]
        what = f"sample {place} of the inverse DFT, with its factor 1/{length}"
    else:
        divisor = 1 if calc.output.dtype.kind == "f" else length
        ideal = np.fft.rfft(x, length).view(np.float64)[place] / divisor
        what = f"the {('real', 'imaginary')[place % 2]} part of bin {place // 2} of the DFT"
        what += f", divided by {divisor}" * (divisor > 1)
    calc.note("ideal", float(f"{ideal:.9g}"), what)
    stages = ", ".join(map(str, reversed(fft.radices(length // 2))))
    calc.note("output", calc.value, f"rounded in stages of radix {stages}, and in one for the real signal")


def energy(calc: Explanation) -> None:
    places = {"real": 2 * calc.flat_index, "imaginary": 2 * calc.flat_index + 1}
    parts = [calc.note(name, calc.operand(0)[0, at], f"input 0 at [{at}]") for name, at in places.items()]
    calc.note("output", sum(each**2 for each in parts), "real**2 + imaginary**2")


def channel_sum(calc: Explanation) -> None:
    x = calc.operand(0)[0]
    taps = filter_bank.filter_taps(x.size, calc.output.size, *map(calc.operand, range(1, 6)))
    calc.columns, total = ("input at", "input", "weight", "product", "sum"), 0
    for at, weight in np.stack([taps.bins, taps.weights], axis=1)[taps.channels == calc.flat_index].tolist():
        total += (product := number(x[at]) * weight)
        calc.terms.append(((at,), number(x[at]), weight, product, total))
    _note_word(calc, "output", total, f"the sum of {len(calc.terms)} products", bits=64)


def square_root(calc: Explanation) -> None:
    x, bits = _note_input(calc), calc.operand(1)
    root = calc.note("root", filter_bank.nearest_root(np.array([x], np.uint64)), "the nearest integer that fits")
    count = calc.note("shift", filter_bank.shift_count(bits, calc.call.cpu), f"input 1, which is {number(bits)}")
    _note_word(calc, "output", root, "root", count)


def spectral_subtraction(calc: Explanation) -> None:
    params, channel, x = calc.params, calc.flat_index, _note_input(calc)
    signal = _note_word(calc, "signal", x << params.smoothing_bits, f"x << {params.smoothing_bits}")
    before = calc.note("old noise", calc.operand(1)[0, channel], "the state")
    new, old = number(params.smoothing[channel]), number(params.one_minus_smoothing[channel])
    how = f"(signal * {new} + old noise * {old})"
    noise = _note_word(calc, "noise", signal * new + before * old, how, params.fraction_bits)
    if calc.position == 0 or params.clamping:
        noise = calc.note("capped noise", min(noise, signal), "at most the signal")
    if calc.position == 0:
        rest = _note_word(calc, "rest", signal - noise, "(signal - capped noise)", params.smoothing_bits)
        least = params.min_signal_remaining
        floor = _note_word(calc, "floor", x * least, f"x * {least}", params.fraction_bits)
        calc.note("output", max(rest, floor), "the greater of rest and floor")


def pcan(calc: Explanation) -> None:
    x, noise = _note_input(calc), _note_input(calc, "noise", 1)
    gain = calc.note("gain", filter_bank.pcan_gain(np.array([[noise]]), calc.operand(2)), "interpolated in input 2")
    ratio = _note_word(calc, "ratio", x * (gain % 2**32), "x * gain", calc.params.snr_shift)
    calc.note("output", filter_bank.shrink(np.array(ratio)), "ratio**2 >> 20 below 8192, else (ratio >> 6) - 64")


def logarithm(calc: Explanation) -> None:
    bits, scale = calc.params.input_correction_bits, calc.params.output_scale
    x = _note_word(calc, "corrected", _note_input(calc) << bits, f"x << {bits}")
    log = calc.note("logarithm", filter_bank.natural_log(np.array(max(x, 1))), "ln in Q16 from a table, or 0 for 0")
    product = _note_word(calc, "product", log * scale + 2**15, f"logarithm * {scale} + 2**15")
    calc.note("output", min(_note_word(calc, "scaled", product, "product", 16), 2**15 - 1), "at most 32767")


def overlap_add(calc: Explanation) -> None:
    step, pending = calc.params.frame_step, calc.operand(1)[0]
    count, size = calc.operand(0).shape[-2:]
    row, place = divmod(calc.flat_index, count * step)
    total = calc.note("pending", pending[row, place] if place < size else pending.dtype.type(0), "from earlier vectors")
    for index, frame in enumerate(calc.operand(0).reshape(-1, count, size)[row]):
        if 0 <= (at := place - index * step) < size:
            exact = total + number(frame[at])
            how = f"plus {frame[at]!s} from frame {index} at [{at}]"
            total = calc.note("sum", exact if pending.dtype.kind == "f" else saturate(exact, 16), how)


RETRACERS: dict[Kernel, Callable[[Explanation], None]] = {
    framing.apply_window: window,
    framing.fft_auto_scale: auto_scale,
    framing.overlap_add: overlap_add,
    fft.rfft: transform,
    fft.irfft: transform,
    filter_bank.energy: energy,
    filter_bank.filter_bank: channel_sum,
    filter_bank.filter_bank_square_root: square_root,
    filter_bank.spectral_subtraction: spectral_subtraction,
    filter_bank.pcan: pcan,
    filter_bank.filter_bank_log: logarithm,
}
