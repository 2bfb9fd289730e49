"""MEAN, SUM, the REDUCE operators, ARG_MAX, ARG_MIN and CUMSUM."""

import math

from micro_kernels.operators import reducers
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.operators.call import Call, Kernel
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_output_type
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import unclamped_stage

_KERNELS: dict[str, Kernel] = {
    "MEAN": reducers.mean,
    "SUM": reducers.reduce_sum,
    "REDUCE_PROD": reducers.reduce_prod,
    "REDUCE_MAX": reducers.reduce_max,
    "REDUCE_MIN": reducers.reduce_min,
    "REDUCE_ALL": reducers.reduce_all,
    "ARG_MAX": reducers.arg_max,
    "ARG_MIN": reducers.arg_min,
}


def listed_axes(node: Node) -> list[int]:
    """The axes as the model has them: in any order, perhaps negative or repeated."""
    modelled_only_if(node.input(1).type in ("int32", "int64"), f"the axes must be int32 or int64, not {node.input(1)}")
    return [int(axis) for axis in node.constant(1).flat] if node.input(1).size else []


def reduced_axes(node: Node) -> tuple[int, ...]:
    """The distinct axes, ascending. A scalar has none, whatever the model lists."""
    x, listed = node.input(), listed_axes(node)
    if x.rank == 0:
        return ()
    modelled_only_if(all(-x.rank <= axis < x.rank for axis in listed), f"axes {listed} are out of range for {x}")
    return tuple(sorted({axis % x.rank for axis in listed}))


def configure_reducer(
    node: Node, *, starts_from_first: bool = False, in_float: bool = False, truncates_if_unscaled: bool = False
) -> Call:
    """With ``starts_from_first``, a reduction over all axes starts from the first element.

    A quantized MEAN or SUM may be rescaled ``in_float``. ``truncates_if_unscaled`` makes a MEAN that keeps its
    quantization an integer division.
    """
    x, y, axes = node.input(), node.output, reduced_axes(node)
    require_output_type(node, x)
    count = _terms_per_result(node, axes)
    is_division = truncates_if_unscaled and (x.scale, x.zero_point) == (y.scale, y.zero_point)
    if node.name in ("MEAN", "SUM") and x.type in QUANTIZED_TYPES and not is_division:
        if in_float:
            modelled_only_if(node.cpu.floats_are_modelled, "it rescales in floats, which are not measured on this CPU")
            kernel = reducers.float_rescaled_mean if node.name == "MEAN" else reducers.float_rescaled_sum
            return node.call(kernel, float_sum_params(node), x)
        multiplier = node.multiplier(_scale_ratio(node))
        if node.name == "MEAN":
            multiplier = reducers.mean_multiplier(multiplier, count)
        params = reducers.QuantizedSumParams(axes, -x.zero_point, unclamped_stage(multiplier, y))
        return node.call(reducers.quantized_sum, params, x)
    return node.call(_KERNELS[node.name], reducers.ReduceParams(axes, starts_from_first and len(axes) == x.rank), x)


def float_sum_params(node: Node) -> reducers.FloatRescaledSumParams:
    x, y = node.input(), node.output
    modelled_only_if(y.scale, f"the output {y} has no scale")
    return reducers.FloatRescaledSumParams(reduced_axes(node), -x.zero_point, x.scale / y.scale, y.zero_point)


def configure_arg(node: Node, *, skips_first_nan: bool = False, lanes: float = math.inf) -> Call:
    """Contiguous terms are compared ``lanes`` at a time, if there are that many."""
    x, axis = node.input(), _only_axis(node)
    undefined_unless(node.output.type in ("int32", "int64"), f"the output must be int32 or int64, not {node.output}")
    in_lanes = lanes <= _terms_per_result(node, (axis,)) == math.prod(x.shape[axis:])
    return node.call(_KERNELS[node.name], reducers.ArgParams(axis, skips_first_nan, in_lanes), x)


def configure_cumsum(node: Node) -> Call:
    x, y = node.input(), node.output
    undefined_unless((x.type, x.shape) == (y.type, y.shape), f"input and output types or shapes differ: {x}, {y}")
    stage = None
    if x.type == "int8":
        multiplier = node.multiplier(_scale_ratio(node) / 2**reducers.CUMSUM_FRACTION_BITS)
        undefined_unless(
            multiplier.real > 0 and multiplier.exponent <= 0,
            f"the kernel aborts: input scale / output scale must lie between 0 and 2**19, not {_scale_ratio(node):g}",
        )
        stage = unclamped_stage(multiplier, y)
    options = node.options
    params = reducers.CumsumParams(_only_axis(node), options["exclusive"], options["reverse"], -x.zero_point, stage)
    return node.call(reducers.cumsum, params, x)


def _only_axis(node: Node) -> int:
    axes = reduced_axes(node)
    modelled_only_if(len(axes) == node.input(1).size == 1, f"expected exactly one axis of {node.input()}")
    return axes[0]


def _terms_per_result(node: Node, axes: tuple[int, ...]) -> int:
    x, y = node.input(), node.output
    modelled_only_if(x.size, f"the input {x} is empty")
    count = math.prod(x.shape[axis] for axis in axes)
    undefined_unless(y.size * count == x.size, f"{y} does not fit the reduction of {x} over axes {list(axes)}")
    return count


def _scale_ratio(node: Node) -> float:
    modelled_only_if(node.output.scale, f"the output {node.output} has no scale")
    return float(node.input().scale) / float(node.output.scale)
