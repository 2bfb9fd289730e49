"""TFLM's reducers."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.reducers import configure_arg, configure_cumsum, configure_reducer, listed_axes, reduced_axes
from micro_rt.targets.checks import arity, input_type, output_type, same_quantization, same_shape, same_type, when
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.table import Support


def _fits_mean_params(node: Node) -> None:
    """The float kernel copies the axes into a struct on the stack. Its path for images then trusts the output."""
    x, y, listed = node.input(), node.output, listed_axes(node)
    undefined_unless(len(listed) <= 4, f"the kernel supports at most 4 axes, not {len(listed)}")
    if x.rank == 4 and sorted(listed) == [1, 2] and node.options["keep_dims"]:
        undefined_unless((1, 1, 1, 1, *y.shape)[-4:] == (x.shape[0], 1, 1, x.shape[3]), f"the mean of {x} is not {y}")


def _drops_the_axis(node: Node) -> None:
    x, y, axes = node.input(), node.output, reduced_axes(node)
    kept = tuple(extent for axis, extent in enumerate(x.shape) if axis not in axes)
    refused_unless(y.shape == kept, f"the output must have shape {list(kept)}, not {y}")


def _has_one_valid_axis(node: Node) -> None:
    x, listed = node.input(), listed_axes(node)
    refused_unless(len(listed) == 1 and -x.rank <= listed[0] < x.rank, f"expected one axis of {x}, got {listed}")


CUMSUM_START = Hazard(
    id="tflm-cumsum-start",
    name="cumsum-offset-by-zero-point",
    condition="An int8 CUMSUM has an input zero point other than 0.",
    effect="The running sum starts from the real value of the quantized 0, so every output is off by that much.",
    advice="Quantize the input with zero point 0.",
    applies=lambda node: node.input().type == "int8" and node.input().zero_point,
)

_AXES = (arity(2), input_type(1, "int32"))
_MIN_MAX = Support(
    configure_reducer, "float32 int8", checks=_AXES, run_checks=(same_type, when("int8", same_quantization))
)
_ARG = Support(
    configure_arg,
    "float32 int8",
    run_checks=(input_type(1, "int32"), output_type("int32", Status.UNSUPPORTED_TYPE)),
    asserts=(_drops_the_axis,),
)

OPERATORS = {
    "MEAN": Support(
        configure_reducer, "float32 int8 int16", checks=_AXES, run_checks=(when("float32", _fits_mean_params),)
    ),
    "SUM": Support(configure_reducer, "float32 int8 int16", checks=_AXES, run_checks=(same_type,)),
    "REDUCE_MAX": _MIN_MAX,
    "REDUCE_MIN": _MIN_MAX,
    "REDUCE_ALL": Support(configure_reducer, "bool", checks=(input_type(0, "bool"), *_AXES), run_checks=(same_type,)),
    "ARG_MAX": _ARG,
    "ARG_MIN": _ARG,
    "CUMSUM": Support(
        configure_cumsum,
        "float32 int8",
        checks=(*_AXES, input_type(0, "float32 int8"), same_type, same_shape),
        run_checks=(_has_one_valid_axis,),
        hazards=(CUMSUM_START,),
    ),
}
