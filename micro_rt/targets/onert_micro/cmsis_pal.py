"""onert-micro's cmsisnn PAL with CMSIS-NN 4.1.0, as its differences from the mcu PAL. Only int8 kernels differ."""

from dataclasses import replace

from micro_kernels.operators.fixed_point_softmax import LongShift
from micro_kernels.status import Status
from micro_rt.errors import NotModelledError
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless
from micro_rt.operators.softmax import configure_softmax, configure_softmax_in_float
from micro_rt.targets.checks import when
from micro_rt.targets.declaration import Option, Runtime, Symbols
from micro_rt.targets.edits import checked_as_it_runs, edit, hazard, scratch, together
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.options import CMSIS_NN_SYMBOL
from micro_rt.targets.softmax import unchecked_softmax_shift

_CONVOLUTIONS = "CONV_2D DEPTHWISE_CONV_2D"
_POOLS = "AVERAGE_POOL_2D MAX_POOL_2D"
_REGISTERED = f"{_CONVOLUTIONS} {_POOLS} ADD MUL FULLY_CONNECTED SOFTMAX SVDF RELU RELU6 RESHAPE".split()
"""Upstream's list lacks RESHAPE. Hardly a model does, so it is added."""


def _is_int8(node: Node) -> bool:
    return node.input().type == "int8"


def _is_undilated(node: Node) -> bool:
    """The PAL is given the height's dilation for both axes."""
    return bool(node.options["dilation_h_factor"] == 1)


def _asserts_no_dilation(node: Node) -> None:
    refused_unless(_is_undilated(node), "the PAL asserts that there is no dilation")


def _has_fast_depthwise(node: Node) -> bool:
    """The fast routines use the output's depth, which the PAL takes from the filter's first axis. That is always 1."""
    return _is_int8(node) and node.input().shape[0] == 1 and _is_undilated(node)


def _depthwise_is_accepted(node: Node) -> None:
    refused_unless(
        not _has_fast_depthwise(node) or node.options["depth_multiplier"] != 1 or node.input().shape[3] == 1,
        "the PAL passes an output depth of 1. Use the mcu PAL's depthwise kernel",
        Status.CMSIS_NN_ERROR,
    )


def _sizes_fit_16_bits(node: Node) -> None:
    x, y = node.input(), node.output
    if node.name in ("RELU", "RELU6"):
        modelled_only_if(x.size < 2**16, f"CMSIS-NN 4.1.0 holds the size of {x} in 16 bits")
    else:
        modelled_only_if(max(x.shape + y.shape) < 2**15, f"CMSIS-NN 4.1.0 holds the sizes of {x} and {y} in 16 bits")


def _unknown_scratch(node: Node) -> list[int]:
    modelled_only_if(not _is_int8(node), "the size of CMSIS-NN 4.1.0's buffer is not modelled")
    return []


def _configure_softmax(node: Node) -> Call:
    if _is_int8(node):
        return configure_softmax(node, long_shift=LongShift.MASK_IN_32_BITS)
    return configure_softmax_in_float(node)


_USE_MCU = "Use the mcu PAL's kernel for this operator."

_DEPTHWISE_DEPTH = Hazard(
    id="onert-pal-depthwise",
    name="cmsis-pal-depthwise-wrong-depth",
    condition="An undilated int8 DEPTHWISE_CONV_2D of one batch has a depth multiplier divisible by 4.",
    effect="The PAL passes an output depth of 1, so the wrong weights are read and some output is never written.",
    advice=_USE_MCU,
    harm=Harm.UNDEFINED,
    applies=lambda node: _has_fast_depthwise(node) and node.options["depth_multiplier"] % 4 == 0,
)

_GROUPS = Hazard(
    id="onert-pal-groups",
    name="cmsis-pal-grouped-conv-overreads-filter",
    condition="An int8 CONV_2D has groups.",
    effect="The filter is indexed with the whole input depth, and read past its end.",
    advice=_USE_MCU,
    harm=Harm.UNDEFINED,
    applies=lambda node: _is_int8(node) and node.input().shape[3] > node.input(1).shape[3],
)

_FIRST_BATCH = Hazard(
    id="onert-pal-pool-batch",
    name="cmsis-pal-pools-first-batch-only",
    condition="An int8 pool has several batches.",
    effect="The output of all but the first is never written.",
    advice="Convert the model with a batch size of 1.",
    harm=Harm.UNDEFINED,
    applies=lambda node: _is_int8(node) and node.input().shape[0] > 1,
)

_WEIGHT_ZERO_POINT = Hazard(
    id="onert-pal-weight-zero-point",
    name="cmsis-pal-ignores-weight-zero-point",
    condition="The weights of an int8 FULLY_CONNECTED have a zero point other than 0.",
    effect="It is ignored.",
    advice="Quantize the weights symmetrically, as the converter does.",
    applies=lambda node: _is_int8(node) and node.input(1).zero_point != 0,
)

_SOFTMAX_OUTPUT = Hazard(
    id="onert-pal-softmax-output",
    name="cmsis-pal-softmax-ignores-output-quantization",
    condition="The output of an int8 SOFTMAX does not have the scale 1/256 and the zero point -128.",
    effect="It is computed as if it had.",
    advice="Give it that scale and zero point, as the converter does.",
    applies=lambda node: _is_int8(node) and (float(node.output.scale), node.output.zero_point) != (1 / 256, -128),
)

_SOFTMAX_SHIFT = unchecked_softmax_shift("onert-pal-softmax-shift", "cmsis-pal-softmax-wrong-on-large-sum")

_DIFFERENCES = together(
    edit(_CONVOLUTIONS, asserts=(when("int8", _asserts_no_dilation),)),
    hazard("CONV_2D", _GROUPS),
    hazard("DEPTHWISE_CONV_2D", _DEPTHWISE_DEPTH),
    checked_as_it_runs("DEPTHWISE_CONV_2D", _depthwise_is_accepted),
    checked_as_it_runs(f"{_CONVOLUTIONS} {_POOLS} RELU RELU6", when("int8", _sizes_fit_16_bits)),
    hazard(_POOLS, _FIRST_BATCH),
    hazard(
        "FULLY_CONNECTED",
        _WEIGHT_ZERO_POINT,
        weights_offset=lambda node: 0 if _is_int8(node) else -node.input(1).zero_point,
    ),
    edit("SOFTMAX", configure=_configure_softmax),
    hazard("SOFTMAX", _SOFTMAX_OUTPUT),
    hazard("SOFTMAX", _SOFTMAX_SHIFT),
    edit("SVDF", other_types=NotModelledError),
    scratch(f"{_CONVOLUTIONS} AVERAGE_POOL_2D", _unknown_scratch),
)


def _with_cmsis_pal(runtime: Runtime) -> Runtime:
    return _DIFFERENCES(replace(runtime, operators={name: runtime.operators[name] for name in _REGISTERED}))


CMSIS_PAL = Option(
    "cmsis-pal",
    "the cmsisnn PAL with CMSIS-NN 4.1.0: 12 operators, and a fixed-point softmax",
    _with_cmsis_pal,
    fits=lambda cpu: cpu.vector_extension != "helium",
    symbols=Symbols(library=CMSIS_NN_SYMBOL),
)
