"""Desktop TFLite's reducers."""

from dataclasses import replace

from micro_rt.errors import NotModelledError
from micro_rt.model.tensor_types import TYPE_CODES
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.operators.reducers import configure_arg, configure_cumsum, configure_reducer, reduced_axes
from micro_rt.targets.checks import arity, input_type, same_quantization, when
from micro_rt.targets.desktop.common import not_modelled_on_failure, unsupported
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16

_NUMBERS = "float32 int8 uint8 int16 int32 int64"


def _output_shape_matches(node: Node) -> None:
    """The runtime computes the output's shape itself, and later operators use that shape."""
    axes, keeps = reduced_axes(node), node.options.get("keep_dims", False)
    shape = [1 if axis in axes else size for axis, size in enumerate(node.input().shape) if keeps or axis not in axes]
    modelled_only_if(list(node.output.shape) == shape, f"the output {node.output} is resized to {shape}")


def _output_type_matches_option(node: Node) -> None:
    matches = node.options["output_type"] == TYPE_CODES.get(node.output.type)
    modelled_only_if(matches, f"the output {node.output} does not match the output_type option")


_MEAN = Support(
    not_modelled_on_failure(configure_reducer),
    _NUMBERS,
    checks=(arity(2), input_type(1, "int32"), symmetric_int16),
    other_types=NotModelledError,
    run_checks=(_output_shape_matches,),
)
_GENERIC = replace(_MEAN, run_checks=(when("int8 uint8 int16", same_quantization), _output_shape_matches)).tuned(
    starts_from_first=True
)
_ARG = Support(
    not_modelled_on_failure(configure_arg),
    "float32 int8 uint8 int32 bool",
    checks=(arity(2), input_type(1, "int32 int64")),
    run_checks=(_output_type_matches_option, _output_shape_matches),
)

LITERT = {
    "MEAN": _MEAN,
    "SUM": _MEAN.tuned(starts_from_first=True),
    "REDUCE_PROD": replace(_GENERIC, types="float32 int32 int64"),
    "REDUCE_MAX": _GENERIC,
    "REDUCE_MIN": _GENERIC,
    "REDUCE_ALL": replace(_GENERIC, types="bool", other_types=_ARG.other_types),
    "ARG_MAX": _ARG.tuned(skips_first_nan=True, lanes=4),
    "ARG_MIN": _ARG.tuned(skips_first_nan=True, lanes=4),
    "CUMSUM": Support(
        not_modelled_on_failure(configure_cumsum), "float32 int32 int64", checks=(input_type(1, "int32"),)
    ),
}

TFLITE_2_14 = {
    "SUM": replace(LITERT["SUM"], types="float32 uint8 int32 int64"),  # other quantized types are read as uint8
    "ARG_MAX": _ARG,
    "ARG_MIN": _ARG,
    "CUMSUM": unsupported(LITERT["CUMSUM"]),
}
