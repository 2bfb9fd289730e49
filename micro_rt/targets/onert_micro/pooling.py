"""onert-micro's pooling operators."""

from dataclasses import replace

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.pooling import configure_pool
from micro_rt.targets.checks import has_options, input_rank, same_rank, same_type, when
from micro_rt.targets.onert_micro.common import UNKNOWN_ACTIVATION, needs_options
from micro_rt.targets.table import Support


def _has_one_scale(node: Node) -> None:
    for each in (node.input(), node.output):
        refused_unless(each.quantization, f"{each} has no quantization", Status.NO_QUANTIZATION)
        refused_unless(
            each.scales.size == 1, f"{each} needs one scale, not {each.scales.size}", Status.UNSUPPORTED_TYPE
        )


_POOL = Support(
    configure_pool,
    "float32 int8",
    checks=(
        same_type,
        same_rank,
        has_options(Status.UNKNOWN_ERROR),
        when("int8 int16", _has_one_scale),
        input_rank(0, 4),
    ),
    run_checks=(needs_options,),
    hazards=(UNKNOWN_ACTIVATION,),
).tuned(zero_if_unknown=True)

OPERATORS = {"AVERAGE_POOL_2D": _POOL, "MAX_POOL_2D": _POOL, "L2_POOL_2D": replace(_POOL, types="float32")}
