"""Products of stacks of matrices, whose leading axes broadcast."""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.dot_products import exact_matmul, sequential_matmul
from micro_kernels.primitives.requantize import OutputStage
from micro_kernels.status import Status


@dataclass(frozen=True, eq=False)
class BatchMatMulParams:
    """Parameters of BATCH_MATMUL. An adjoint operand is stored transposed. Floats use no offsets or output stage."""

    adjoint_lhs: bool
    adjoint_rhs: bool
    lhs_offset: int = 0
    rhs_offset: int = 0
    output_stage: OutputStage | None = None


def batch_matmul(params: BatchMatMulParams, lhs: Array, rhs: Array, output: Array, *, cpu: Cpu = HOST) -> Status:
    """Floats are summed from +0 along the inner axis, and not clamped. FMA applies to each product.

    Integers give ``output_stage(sum((lhs + lhs_offset) * (rhs + rhs_offset)))``, which wraps in the stage's width.
    """
    rank = max(lhs.ndim, rhs.ndim)
    a, b = _matrices(lhs, rank, adjoint=params.adjoint_lhs), _matrices(rhs, rank, adjoint=params.adjoint_rhs)
    if (stage := params.output_stage) is None:
        output[...] = sequential_matmul(a, b, cpu).reshape(output.shape)
    else:
        a, b = a.astype(np.int32) + params.lhs_offset, b.astype(np.int32) + params.rhs_offset
        stage.write(exact_matmul(a, b, f"int{stage.multiplier.rounding.accumulator_bits}"), output)
    return Status.OK


def _matrices(x: Array, rank: int, *, adjoint: bool) -> Array:
    """Missing batch axes go after the axis of vectors."""
    x = np.expand_dims(x, tuple(range(1, 1 + rank - x.ndim)))
    return x.swapaxes(-1, -2) if adjoint else x
