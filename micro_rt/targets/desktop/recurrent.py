"""Desktop TFLite has no reference kernels for SVDF and LSTM. Only its integer SVDF is the same on every processor."""

from dataclasses import replace

from micro_rt.errors import NotModelledError
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless
from micro_rt.operators.svdf import MEMORY
from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.tflm import recurrent, svdf


def _is_not_float(node: Node) -> None:
    modelled_only_if(node.input().type != "float32", "the order of summation depends on the host's vector unit")


def _lstm_is_not_modelled(node: Node) -> None:
    raise NotModelledError("this runtime's LSTM kernel differs from TFLM's. Use the target tflm")


def _has_int16_memory_and_relu(node: Node) -> None:
    modelled_only_if(node.input(MEMORY).type == "int16", "the kernel reads the int8 state as int16")
    refused_unless(activation_of(node) == "RELU", f"an int8 SVDF must have the activation RELU: {activation_of(node)}")


_SVDF = replace(
    inherit(svdf.SVDF),
    types="int8",
    checks=(_is_not_float, *inherit(svdf.SVDF).checks),
    run_checks=(_has_int16_memory_and_relu,),
)

LITERT = {
    "SVDF": replace(_SVDF, hazards=(svdf.IGNORED_ACTIVATION,)).tuned(symmetric=True),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": replace(inherit(recurrent.LSTM), types="", checks=(_lstm_is_not_modelled,)),
}
