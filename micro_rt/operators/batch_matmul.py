"""BATCH_MATMUL."""

from itertools import zip_longest

import numpy as np

from micro_kernels.operators.batch_matmul import BatchMatMulParams, batch_matmul
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import Precision, output_stage, real_multipliers
from micro_rt.operators.weighted import accumulator_bits_by_input


def adjoints(node: Node) -> tuple[bool, bool]:
    return node.options["adjoint_lhs"], node.options["adjoint_rhs"]


def product_shape(lhs: Tensor, rhs: Tensor, transposed: tuple[bool, bool]) -> tuple[int, ...] | None:
    """``None`` if the operands cannot be multiplied."""
    if min(lhs.rank, rhs.rank) < 2:
        return None
    (rows, depth), (rhs_depth, columns) = (
        each.shape[-2:][:: -1 if flag else 1] for each, flag in zip((lhs, rhs), transposed, strict=True)
    )
    batches = zip_longest(reversed(lhs.shape[:-2]), reversed(rhs.shape[:-2]), fillvalue=1)
    if depth != rhs_depth or any(a != b and 1 not in (a, b) for a, b in batches):
        return None
    return (*np.broadcast_shapes(lhs.shape[:-2], rhs.shape[:-2]), rows, columns)


def configure_batch_matmul(
    node: Node, *, per_tensor_product: Precision = np.float64, ignores_adjoints: bool = False
) -> Call:
    lhs, rhs, y = node.input(0), node.input(1), node.output
    transposed = (False, False) if ignores_adjoints else adjoints(node)
    undefined_unless(lhs.type == rhs.type == y.type, f"input and output types differ: {lhs}, {rhs}, {y}")
    modelled_only_if(product_shape(lhs, rhs, transposed) == y.shape, f"{lhs} times {rhs} does not give {y}")
    modelled_only_if(lhs.size and rhs.size, f"{lhs} or {rhs} is empty")
    params = BatchMatMulParams(*transposed)
    if y.type != "float32":
        modelled_only_if(lhs.scales.size == rhs.scales.size == 1, f"{lhs} and {rhs} need one scale each")
        modelled_only_if(max(abs(lhs.zero_point), abs(rhs.zero_point)) <= 128, "a zero point is outside int8")
        real = real_multipliers(lhs, rhs.scales, y, per_tensor_product)
        stage = output_stage(node, real, accumulator_bits_by_input(node))
        params = BatchMatMulParams(*transposed, -lhs.zero_point, -rhs.zero_point, stage)
    depth = lhs.shape[-2 if transposed[0] else -1]
    return node.call(batch_matmul, params, lhs, rhs, work=y.size * depth, passes=depth if y.type == "float32" else 0)
