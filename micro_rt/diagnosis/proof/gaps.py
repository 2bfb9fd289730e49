"""The layers that can leave some input without a result, whether or not a hazard says so."""

from collections.abc import Callable, Mapping

import numpy as np

from micro_kernels.operators import (
    activations,
    arithmetic,
    detection,
    filter_bank,
    gathering,
    normalization,
    quantized_arithmetic,
    reducers,
    shapes,
    sigmoids,
    svdf,
    table_softmax,
)
from micro_kernels.operators.fixed_point_softmax import (
    LONG_SHIFT_SUM,
    SUM_INTEGER_BITS,
    FixedPointSoftmaxParams,
    LongShift,
    fixed_point_softmax,
)
from micro_kernels.operators.weighted import float_weighted, weighted
from micro_kernels.status import Status
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Kernel, Role
from micro_rt.operators.node import Node
from micro_rt.operators.resource_variables import VariableParams, read_variable
from micro_rt.targets.verdict import kernel_errors

_FULL_GAIN_TABLE = 125
"""The entries that PCAN reads for a noise estimate of 32 bits."""


def may_lack_a_value(call: Call) -> bool:
    """Whether the kernel may raise for some inputs. In doubt, it may."""
    return _has_computed_settings(call) or (call.kernel in MAY_RAISE and MAY_RAISE[call.kernel](call))


def skips_an_output(node: Node, call: Call) -> bool:
    """Whether it ends some invocations before an output of the model is written. A variable keeps its last value."""
    later = node.subgraph.operators[node.operator.index + 1 :] if call.period > 1 else ()
    return any(each.index in layer.outputs and not each.is_variable for layer in later for each in node.model.outputs)


def _has_computed_settings(call: Call) -> bool:
    """An axis, or bounds, that the model computes may be invalid. Any weights are valid."""
    shared = (each.tensor for each in call.operands if each.role is Role.SHARED and each.tensor)
    return call.kernel not in (weighted, float_weighted) and not all(tensor.is_constant for tensor in shared)


def _operand(call: Call, position: int = 0) -> Tensor:
    tensor = call.operands[position].tensor
    assert tensor is not None
    return tensor


def _takes_integers(call: Call) -> bool:
    return _operand(call).dtype.kind != "f"


def _may_divide_badly(call: Call) -> bool:
    divisor = _operand(call, 1).data
    return _takes_integers(call) and (divisor is None or bool(np.isin(divisor, (0, -1)).any()))


def _has_rows_of(length: int) -> Callable[[Call], bool]:
    """No shorter row has a sum that is too large."""
    return lambda call: any(row >= length for row in _operand(call).shape[-1:])


def _softmax_sum_may_be_too_large(call: Call) -> bool:
    assert isinstance(call.params, FixedPointSoftmaxParams)
    aborts = call.params.long_shift is LongShift.ABORTS and call.outputs[0].dtype.itemsize == 1
    return _has_rows_of(LONG_SHIFT_SUM if aborts else 2**SUM_INTEGER_BITS)(call)


def _fails_by(*positions: int) -> Callable[[Call], bool]:
    """For a kernel whose success depends on these operands alone. If they are constants, one run tells."""
    return lambda call: not (all(_operand(call, each).is_constant for each in positions) and _runs_on_zeros(call))


def _runs_on_zeros(call: Call) -> bool:
    inputs = []
    for position, operand in enumerate(call.operands):
        tensor = _operand(call, position)
        values = np.zeros(tensor.shape, tensor.dtype) if tensor.data is None else tensor.data
        inputs.append(values if operand.role is Role.SHARED else values[None])
    try:
        with kernel_errors():
            return call.execute(inputs, [np.zeros((1, *each.shape), each.dtype) for each in call.outputs]) is Status.OK
    except MicroRtError:
        return False


def _compares_floats_in_lanes(call: Call) -> bool:
    assert isinstance(call.params, reducers.ArgParams)
    return call.params.compares_in_lanes and not _takes_integers(call)


def _reads_a_sign_bit(call: Call) -> bool:
    assert isinstance(call.params, svdf.FloatSvdfParams)
    return call.params.activation == "SIGN_BIT"


def _has_a_variable_without_memory(call: Call) -> bool:
    assert isinstance(call.params, VariableParams)
    return call.params.allocated_ahead and any(each.storage is None for each in call.params.variables)


MAY_RAISE: Mapping[Kernel, Callable[[Call], bool]] = {
    activations.sloped_relu: _takes_integers,
    arithmetic.divide: _may_divide_badly,
    arithmetic.floor_divide: _may_divide_badly,
    arithmetic.floor_mod: _may_divide_badly,
    detection.detection_postprocess: _fails_by(0, 1, 2),
    filter_bank.filter_bank: _fails_by(1, 2, 3, 4, 5),
    filter_bank.pcan: lambda call: _operand(call, 2).size < _FULL_GAIN_TABLE,
    fixed_point_softmax: _softmax_sum_may_be_too_large,
    gathering.dequantizing_lookup: _fails_by(1),
    gathering.gather: _fails_by(1),
    gathering.gather_nd: _fails_by(1),
    normalization.quantized_l2_normalization: _has_rows_of(2**15),
    normalization.quantized_log_softmax: _has_rows_of(2**SUM_INTEGER_BITS),
    quantized_arithmetic.quantized_divide: _takes_integers,
    read_variable: _has_a_variable_without_memory,
    reducers.arg_max: _compares_floats_in_lanes,
    reducers.arg_min: _compares_floats_in_lanes,
    shapes.broadcast_args: _fails_by(0, 1),
    sigmoids.dequantized_logistic: _takes_integers,
    svdf.float_svdf: _reads_a_sign_bit,
    table_softmax.table_softmax: _has_rows_of(2**16),
}
"""Each kernel that can raise, and for which layers it may. A test holds this against the kernels' source."""
