"""TFLM's TRANSPOSE_CONV."""

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.transpose_conv import BIAS, FILTERS, IMAGE, configure_transpose_conv
from micro_rt.targets.checks import arity
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.weighted import BIAS_READ_AS_INT64, wide_multipliers_fit


def _operands_fit(node: Node) -> None:
    x, filters, y = node.input(IMAGE), node.input(FILTERS), node.output
    refused_unless(x.type == y.type, f"input and output must have one type, not {x.type} and {y.type}")
    refused_unless(
        filters.type == x.type or (x.type, filters.type) == ("int16", "int8"),
        f"it cannot apply {filters.type} weights to {x.type} input. Quantize the model fully, or not at all",
    )
    if x.type != "float32":
        refused_unless(x.quantization and filters.quantization, "its input and its weights must be quantized")
        assert filters.quantization is not None
        scales, axis = filters.scales.size, filters.quantization.axis
        refused_unless(
            scales == filters.zero_points.size and (scales == 1 or scales == filters.shape[0] == filters.shape[axis]),
            f"its weights {filters} need one scale and zero point, or one of each per output channel",
        )


def _bias_fits(node: Node) -> None:
    bias, channels = node.optional(BIAS), node.input(FILTERS).shape[0]
    refused_unless(bias is None or bias.size == channels, f"its bias {bias} does not have {channels} elements")


OPERATORS = {
    "TRANSPOSE_CONV": Support(
        configure_transpose_conv,
        "float32 int8 int16",
        checks=(arity(3, 4), _operands_fit),
        main_input=IMAGE,
        asserts=(_bias_fits, wide_multipliers_fit),
        hazards=(BIAS_READ_AS_INT64,),
    )
}
