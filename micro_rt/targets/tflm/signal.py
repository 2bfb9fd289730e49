"""TFLM's signal library: 14 custom operators, of which audio front ends are made."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from micro_kernels.operators.framing import headroom
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.fixed_point import saturate, widen
from micro_rt.model.tensor_types import TYPE_NAMES
from micro_rt.operators import signal
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_custom_options
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.targets.checks import arity, input_type, same_rank, same_type
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.table import Check, Support
from micro_rt.targets.tflm.softmax import input_is_not_scalar


def _tensors(inputs: str, outputs: str) -> Check:
    """The operator has just these tensors. Each is a type, then ``[n]`` for rank 1, ``[]`` for 0 or nothing for any."""
    wanted = [each.partition("[") for each in f"{inputs} {outputs}".split()]
    counts = arity(len(inputs.split()), outputs=len(outputs.split()))

    def check(node: Node) -> None:
        counts(node)
        refused_unless(all(node.inputs), "an input is missing")
        for tensor, (type_name, bracket, axes) in zip((*node.all_inputs(), *node.outputs), wanted, strict=True):
            fits = tensor.type == type_name and (not bracket or tensor.rank == axes.count("n"))
            refused_unless(fits, f"tensor {tensor.name!r} must be {type_name}{bracket}{axes}, not {tensor}")

    return check


def _entry(configure: Callable[[Node], Call], inputs: str, outputs: str, *checks: Check) -> Support:
    return Support(configure, inputs.split()[0].partition("[")[0], checks=(_tensors(inputs, outputs), *checks))


def _typed_entry(configure: Callable[[Node], Call], types: str, *checks: Check) -> Support:
    """For an operator whose option ``T``, the only one that is found by name, chooses the kernel."""

    def has_type_of_option(node: Node) -> None:
        require_custom_options(node)
        code = node.options.get("T", 0)
        type_name = TYPE_NAMES.get(code, "") if isinstance(code, int) else ""
        undefined_unless(type_name in types.split(), f"its option T is {code}, for which it has no kernel")
        arity(1)(node)
        input_type(0, type_name)(node)

    return Support(configure, types, checks=(has_type_of_option, same_type, *checks))


def _frames_fit(node: Node) -> None:
    x, y, step = node.input(), node.output, signal.option(node, "frame_step")
    refused_unless(y.rank == x.rank + 1, f"the output must have one axis more than the input: {x}, {y}")
    undefined_unless(x.rank and step, f"the kernel divides a row of {x} by frame_step {step}")
    refused_unless(x.shape[-1] >= step and x.shape[-1] % step == 0, f"a row of {x} is no multiple of frame_step {step}")


def _joins_frames(node: Node) -> None:
    x, y = node.input(), node.output
    refused_unless(x.rank == y.rank + 1 >= 2, f"the input needs frames, in one axis more than the output: {x}, {y}")


def row_fits_fft(node: Node) -> None:
    x, length = node.input(), signal.option(node, "fft_length")
    refused_unless(not x.rank or x.shape[-1] <= length, f"a row of {x} is longer than fft_length {length}")


def _drops_what_it_holds(node: Node) -> None:
    step, frames = signal.option(node, "stacker_step"), signal.stacked_frames(node)
    refused_unless(1 <= step <= frames, f"stacker_step must be from 1 to the {frames} frames that it holds, not {step}")


def _scaling_wraps(node: Node, inputs: Sequence[Array | None]) -> bool:
    assert inputs[0] is not None
    x = inputs[0][:, : node.output.size]
    if not np.any(x == -(2**15)):
        return False
    scaled = widen(x) << headroom(x)[:, None]
    return not np.array_equal(scaled, saturate(scaled, 16))


_LOST_PEAK = Hazard(
    id="tflm-auto-scale-peak",
    name="fft-auto-scale-wraps-clipped-audio",
    condition="A frame for SignalFftAutoScale holds -32768, and the samples after it are quieter.",
    effect="That sample resets the search for the peak, so the frame is scaled too far and its loud samples wrap.",
    advice="Keep the samples above -32768, by clamping them or with a window whose weights are below 1.",
    applies=lambda node: True,
    trigger=_scaling_wraps,
)


def _shape_fits_six_slots(node: Node) -> None:
    modelled_only_if(node.input().rank <= 6, "the kernel copies its shape into an array for six axes")


_FFT = replace(
    _typed_entry(signal.configure_fft, "float32 int16 int32", same_rank), run_checks=(_shape_fits_six_slots,)
)

OPERATORS = {
    "SignalWindow": _entry(signal.configure_window, "int16 int16[n]", "int16", input_is_not_scalar, same_rank),
    "SignalFramer": _entry(signal.configure_framer, "int16", "int16 bool[]", _frames_fit),
    "SignalFftAutoScale": replace(
        _entry(signal.configure_fft_auto_scale, "int16[n]", "int16[n] int32[]"), hazards=(_LOST_PEAK,)
    ),
    "SignalRfft": replace(_FFT, checks=(*_FFT.checks, row_fits_fft)),
    "SignalIrfft": _FFT,
    "SignalEnergy": _entry(signal.configure_energy, "int16[n]", "uint32[n]"),
    "SignalFilterBank": _entry(signal.configure_filter_bank, "uint32[n]" + " int16[n]" * 5, "uint64[n]"),
    "SignalFilterBankSquareRoot": _entry(signal.configure_filter_bank_square_root, "uint64[n] int32[]", "uint32[n]"),
    "SignalFilterBankSpectralSubtraction": _entry(
        signal.configure_spectral_subtraction, "uint32[n]", "uint32[n] uint32[n]"
    ),
    "SignalPCAN": _entry(signal.configure_pcan, "uint32[n] uint32[n] int16[n]", "uint32[n]"),
    "SignalFilterBankLog": _entry(signal.configure_filter_bank_log, "uint32[n]", "int16[n]"),
    "SignalStacker": replace(
        _entry(signal.configure_stacker, "int16[n]", "int16[n] bool[]"), asserts=(_drops_what_it_holds,)
    ),
    "SignalDelay": _entry(signal.configure_delay, "int16", "int16"),
    "SignalOverlapAdd": _typed_entry(signal.configure_overlap_add, "float32 int16", _joins_frames),
}
