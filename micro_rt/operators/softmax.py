"""SOFTMAX in floating point, in fixed point and by lookup table."""

import numpy as np

from micro_kernels.operators import fixed_point_softmax as fixed_point
from micro_kernels.operators import float_softmax, table_softmax
from micro_kernels.operators.fixed_point_softmax import FixedPointSoftmaxParams, LongShift, exponential_of
from micro_kernels.operators.float_softmax import SoftmaxParams
from micro_kernels.operators.softmax_stages import AnySoftmaxParams, stages_of
from micro_kernels.operators.table_softmax import TableSoftmaxParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.requantize import Rounding
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_output_type, row_size
from micro_rt.operators.outcomes import undefined_unless
from micro_rt.operators.rescaling import Precision


def _float_params(node: Node) -> SoftmaxParams:
    x, y, length = node.input(), node.output, row_size(node)
    require_output_type(node, x)
    if x.type == "float32":
        return SoftmaxParams(node.options["beta"], x.size // length, length)
    undefined_unless(
        all(each.scales.size and each.zero_points.size for each in (x, y)), f"{x} and {y} must both be quantized"
    )
    scales = float(x.scale), float(y.scale)
    return SoftmaxParams(node.options["beta"], x.size // length, length, *scales, x.zero_point, y.zero_point)


def configure_softmax_in_float(node: Node) -> Call:
    """Whatever the type, the arithmetic is floating point."""
    return node.call(float_softmax.softmax, _float_params(node), node.input())


def configure_softmax(
    node: Node,
    *,
    long_shift: LongShift = LongShift.ABORTS,
    byte_rounding: Rounding | None = None,
    table_precision: Precision = np.float32,
    beta_product: Precision = np.float64,
    saturates: bool = True,
) -> Call:
    """Quantized inputs use integer arithmetic. The first two settings concern 8-bit inputs, and the others int16."""
    x, beta = node.input(), node.options["beta"]
    if x.type == "float32":
        return node.call(float_softmax.unchecked_softmax, _float_params(node), x)
    row_size(node)
    undefined_unless(node.output.type in (x.type, "int16"), f"unsupported output {node.output} for input {x}")
    if x.type == "int16":
        multiplier = node.multiplier(float(beta_product(x.scale) * beta_product(beta)) / table_softmax.EXPONENT_STEP)
        tables = table_softmax.softmax_tables(np.dtype(table_precision), node.cpu)
        return node.call(table_softmax.table_softmax, TableSoftmaxParams(multiplier, *tables, saturates), x)
    exponential = exponential_of(beta * float(x.scale), byte_rounding or node.rounding)
    return node.call(fixed_point.fixed_point_softmax, FixedPointSoftmaxParams(exponential, long_shift), x)


def softmax_stages(call: Call, rows: Array) -> dict[str, Array]:
    """The intermediate arrays of a configured SOFTMAX, as `stages_of` gives them."""
    assert isinstance(call.params, AnySoftmaxParams)
    return stages_of(call.params, rows, call.outputs[0].dtype, call.cpu)
