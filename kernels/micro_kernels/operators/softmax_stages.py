"""The stages of whichever softmax some params are for."""

from typing import Any, TypeAlias

import numpy as np

from micro_kernels.operators.fixed_point_softmax import FixedPointSoftmaxParams, fixed_point_stages
from micro_kernels.operators.float_softmax import SoftmaxParams, dequantized_stages, float_stages
from micro_kernels.operators.table_softmax import TableSoftmaxParams, table_stages
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import Cpu

AnySoftmaxParams: TypeAlias = SoftmaxParams | FixedPointSoftmaxParams | TableSoftmaxParams


def stages_of(params: AnySoftmaxParams, rows: Array, dtype: np.dtype[Any], cpu: Cpu) -> dict[str, Array]:
    """The intermediate arrays by name, in order, from the code that the kernel runs for an output of ``dtype``.

    The last one is ``output``. An array that has one value per row has a last axis of one element.
    """
    if isinstance(params, FixedPointSoftmaxParams):
        return fixed_point_stages(params, rows, dtype, cpu)._asdict()
    if isinstance(params, TableSoftmaxParams):
        return table_stages(params, rows)._asdict()
    if dtype.kind == "f":
        return float_stages(params, rows, cpu)._asdict()
    return dequantized_stages(params, rows, dtype, cpu)._asdict()
