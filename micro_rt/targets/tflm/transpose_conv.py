"""TFLM's TRANSPOSE_CONV."""

from functools import partial

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.transpose_conv import BIAS, FILTERS, IMAGE, configure_transpose_conv
from micro_rt.targets.checks import arity, bias_size_matches, same_type
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.weighted import BIAS_READ_AS_INT64, cannot_apply, wide_multipliers_fit


def _operands_fit(node: Node) -> None:
    x, filters = node.input(IMAGE), node.input(FILTERS)
    same_type(node, IMAGE)
    refused_unless(filters.type == x.type or (x.type, filters.type) == ("int16", "int8"), cannot_apply(filters, x))
    if x.type != "float32":
        refused_unless(x.quantization and filters.quantization, "the input and the weights must be quantized")
        assert filters.quantization is not None
        scales, axis = filters.scales.size, filters.quantization.axis
        refused_unless(
            scales == 1 or scales == filters.shape[0] == filters.shape[axis],
            f"the weights {filters} need one scale, or one per output channel",
        )


OPERATORS = {
    "TRANSPOSE_CONV": Support(
        configure_transpose_conv,
        "float32 int8 int16",
        checks=(arity(3, 4), _operands_fit),
        main_input=IMAGE,
        asserts=(partial(bias_size_matches, position=BIAS), wide_multipliers_fit),
        hazards=(BIAS_READ_AS_INT64,),
    )
}
