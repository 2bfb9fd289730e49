"""The operators of TFLM's signal library.

Their kernels take sizes from the input or from the options, and trust the output to fit. So a smaller output is
overrun, and a larger one keeps an unwritten end.
"""

import math

import numpy as np

from micro_kernels.operators import fft, filter_bank, framing
from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import NotModelledError
from micro_rt.model.custom_options import options_by_position
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, private_state, shared
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_custom_options
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless

_OPTIONS = {
    "SignalDelay": ("delay_length",),
    "SignalEnergy": ("end_index", "start_index"),
    "SignalFilterBank": ("num_channels",),
    "SignalFilterBankLog": ("input_correction_bits", "output_scale"),
    "SignalFilterBankSpectralSubtraction": (
        "alternate_one_minus_smoothing", "alternate_smoothing", "clamping", "min_signal_remaining", "num_channels",
        "one_minus_smoothing", "smoothing", "smoothing_bits", "spectral_subtraction_bits",
    ),
    "SignalFramer": ("frame_size", "frame_step", "prefill"),
    "SignalIrfft": ("T", "fft_length"),
    "SignalOverlapAdd": ("T", "frame_step"),
    "SignalPCAN": ("snr_shift",),
    "SignalRfft": ("T", "fft_length"),
    "SignalStacker": ("num_channels", "stacker_left_context", "stacker_right_context", "stacker_step"),
    "SignalWindow": ("shift",),
}  # fmt: skip
_WORD = 2**32 - 1
_PASSES_PER_STAGE = 30


def option(node: Node, name: str) -> int:
    """The int32 that the kernel finds where this option belongs among the sorted keys. It ignores their names."""
    names = _OPTIONS[node.name]
    require_custom_options(node)
    values = options_by_position(node.operator.custom_options or b"")
    modelled_only_if(len(values) >= len(names), f"it needs the options {', '.join(names)}")
    return values[names.index(name)]


def _shift(node: Node, name: str, width: int = 32) -> int:
    bits = option(node, name)
    modelled_only_if(0 <= bits < width, f"{name} is {bits}, and C defines only shifts by 0 to {width - 1} bits")
    return bits


def _require_size(tensor: Tensor, size: int) -> None:
    undefined_unless(tensor.size >= size, f"the kernel takes {tensor} to have {size} elements")


def _has_spare_output(node: Node, written: int) -> bool:
    _require_size(node.output, written)
    return node.output.size > written


def _rows(x: Tensor, axes: int = 1) -> int:
    undefined_unless(x.rank >= axes and all(x.shape[-axes:]), f"the kernel divides by the length of a row of {x}")
    return math.prod(x.shape[:-axes])


def configure_window(node: Node) -> Call:
    x, weights = node.input(), node.input(1)
    undefined_unless(weights.size and x.size % weights.size == 0, f"{x} is no whole number of windows of {weights}")
    params = framing.ApplyWindowParams(_shift(node, "shift"))
    return node.call(framing.apply_window, params, x, shared(weights), leaves_unwritten=_has_spare_output(node, x.size))


def configure_fft_auto_scale(node: Node) -> Call:
    _require_size(node.input(), node.output.size)
    return node.call(framing.fft_auto_scale, None, node.input())


def configure_framer(node: Node) -> Call:
    x, size, step = node.input(), option(node, "frame_size"), option(node, "frame_step")
    undefined_unless(size > 0 and step > 0, f"frame_size {size} and frame_step {step} must be positive")
    if option(node, "prefill"):
        undefined_unless(size >= step, f"prefill writes a negative number of zeros, as {size} is less than a step")
        wait, held = 0, size - step
    else:
        wait = (size - 1) // step
        held = wait * step
    has_spare = _has_spare_output(node, x.size // step * size)
    states = private_state("history", "int16", _rows(x), held), private_state("waited", "int32", kept=wait > 0)
    params = framing.FramerParams(size, step, wait)
    return node.call(framing.framer, params, x, *states, leaves_unwritten=has_spare or wait > 0)


def stacked_frames(node: Node) -> int:
    return option(node, "stacker_left_context") + 1 + option(node, "stacker_right_context")


def configure_stacker(node: Node) -> Call:
    channels, left, right, step = (option(node, name) for name in _OPTIONS[node.name])
    frames = stacked_frames(node)
    modelled_only_if(channels > 0 and min(left, right) >= 0, "it needs channels, and contexts that are not negative")
    modelled_only_if(0 <= step <= frames, f"stacker_step {step} drops more than the {frames} frames that it holds")
    _require_size(node.input(), channels)
    params = framing.StackerParams(channels, right, step or frames)  # Dropping none marks the full ring as empty.
    leaves = _has_spare_output(node, frames * channels) or right > 0 or params.step > 1
    states = private_state("history", "int16", (frames - 1) * channels), private_state("missing", "int32")
    return node.call(framing.stacker, params, node.input(), *states, leaves_unwritten=leaves)


def configure_delay(node: Node) -> Call:
    x, length = node.input(), option(node, "delay_length")
    undefined_unless(length >= 0, f"delay_length is {length}")
    leaves = _has_spare_output(node, x.size)
    return node.call(
        framing.delay, None, x, private_state("history", "int16", _rows(x), length), leaves_unwritten=leaves
    )


def configure_overlap_add(node: Node) -> Call:
    x, step = node.input(), option(node, "frame_step")
    rows, (count, size) = _rows(x, 2), x.shape[-2:]
    undefined_unless(0 <= step <= size, f"frame_step {step} is not within a frame of {size}")
    leaves = _has_spare_output(node, rows * count * step)
    pending = private_state("pending sums", x.type, rows, size, kept=step < size)
    params = framing.OverlapAddParams(step)
    return node.call(framing.overlap_add, params, x, pending, passes=4 * count, leaves_unwritten=leaves)


def configure_fft(node: Node) -> Call:
    """SignalRfft and SignalIrfft."""
    x, y, length = node.input(), node.output, option(node, "fft_length")
    stages = len(fft.radices(length // 2)) if length % 2 == 0 else 0
    undefined_unless(stages, f"fft_length must be even, at least 4 and have no prime factor above 5, not {length}")
    modelled_only_if(x.rank and x.size, f"the input {x} has no rows")
    is_inverse, rows = node.name == "SignalIrfft", _rows(x)
    if is_inverse:
        _require_size(x, (rows - 1) * x.shape[-1] + length + 2)
    else:
        undefined_unless(x.shape[-1] <= length, f"a row of {x} overruns a buffer of fft_length {length}")
    written, spectrum = (length, x) if is_inverse else (length + 2, y)
    _require_size(y, (rows - 1) * y.shape[-1] + written)
    are_rows = x.shape[:-1] == y.shape[:-1] and (rows == 1 or spectrum.shape[-1] % 2 == 0)
    modelled_only_if(are_rows, f"the rows of {x} and {y} do not correspond")
    return node.call(
        fft.irfft if is_inverse else fft.rfft,
        fft.FftParams(length),
        x,
        work=4 * rows * length * (stages + 1),
        passes=_PASSES_PER_STAGE * (stages + 1),
        leaves_unwritten=y.shape[-1] > written,
    )


def configure_energy(node: Node) -> Call:
    start, end = option(node, "start_index"), option(node, "end_index")
    start, end = (start, end) if start < end else (0, 0)
    undefined_unless(start >= 0, f"start_index is {start}")
    _require_size(node.input(), 2 * end)
    leaves = _has_spare_output(node, end) or start > 0
    return node.call(filter_bank.energy, filter_bank.EnergyParams(start, end), node.input(), leaves_unwritten=leaves)


def configure_filter_bank(node: Node) -> Call:
    (x, *tables), channels, y = node.all_inputs(), option(node, "num_channels"), node.output
    undefined_unless(y.size <= channels, f"{y} is copied from only {channels} channels")
    for per_run in tables[2:]:
        _require_size(per_run, channels + 1)
    widths = tables[-1].data
    work = 2 * (y.size * 2**15 if widths is None else int(np.maximum(widths[: y.size + 1], 0).sum()))
    limits.ELEMENTS.enforce(work, "the terms that its channels may have", NotModelledError)
    if all(each.is_constant for each in tables):
        filter_bank.filter_taps(x.size, y.size, *map(node.constant, range(1, 6)))
    return node.call(filter_bank.filter_bank, None, x, *map(shared, tables), work=work, passes=_PASSES_PER_STAGE)


def configure_filter_bank_square_root(node: Node) -> Call:
    leaves = _has_spare_output(node, node.input().size)
    return node.call(filter_bank.filter_bank_square_root, None, *node.all_inputs(), leaves_unwritten=leaves)


def configure_spectral_subtraction(node: Node) -> Call:
    channels, noise = option(node, "num_channels"), node.outputs[1]
    undefined_unless(noise.size <= channels, f"{noise} is copied from only {channels} channels")
    _require_size(node.input(), channels)

    def per_channel(name: str) -> Array:
        even, odd = (option(node, each) & _WORD for each in (name, f"alternate_{name}"))
        return np.resize(np.array([even, odd], np.uint64), channels)

    params = filter_bank.SpectralSubtractionParams(
        per_channel("smoothing"),
        per_channel("one_minus_smoothing"),
        option(node, "min_signal_remaining") & _WORD,
        _shift(node, "smoothing_bits"),
        _shift(node, "spectral_subtraction_bits", 64),
        bool(option(node, "clamping")),
    )
    leaves, estimate = _has_spare_output(node, channels), private_state("noise estimate", "uint32", channels)
    return node.call(filter_bank.spectral_subtraction, params, node.input(), estimate, leaves_unwritten=leaves)


def configure_pcan(node: Node) -> Call:
    x, noise, table = node.all_inputs()
    _require_size(noise, x.size)
    params, leaves = filter_bank.PcanParams(_shift(node, "snr_shift", 64)), _has_spare_output(node, x.size)
    return node.call(filter_bank.pcan, params, x, noise, shared(table), leaves_unwritten=leaves)


def configure_filter_bank_log(node: Node) -> Call:
    params = filter_bank.FilterBankLogParams(_shift(node, "input_correction_bits"), option(node, "output_scale"))
    leaves = _has_spare_output(node, node.input().size)
    return node.call(filter_bank.filter_bank_log, params, node.input(), leaves_unwritten=leaves)
