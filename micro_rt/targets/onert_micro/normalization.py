"""onert-micro's LOG_SOFTMAX and L2_NORMALIZATION."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.operators.normalization import l2_norms
from micro_kernels.primitives.arrays import Array
from micro_rt.operators.node import Node
from micro_rt.operators.normalization import EPSILON, configure_l2_normalization, configure_log_softmax
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.onert_micro.common import siso
from micro_rt.targets.table import Support


def _has_tiny_row(node: Node, inputs: Sequence[Array | None]) -> bool:
    return bool(np.any(l2_norms(np.asarray(inputs[0]), node.cpu) < np.float32(EPSILON)))


_NO_EPSILON = Hazard(
    id="Q18",
    name="l2-normalization-epsilon-lost",
    condition=f"An L2_NORMALIZATION receives a row whose norm is below {EPSILON:g}.",
    effect="Epsilon is truncated to the integer 0, so the row is scaled up to length 1, and a row of zeros gives NaN.",
    advice="Add a small constant to the input.",
    applies=lambda node: True,
    trigger=_has_tiny_row,
)

OPERATORS = {
    "LOG_SOFTMAX": Support(configure_log_softmax, "float32", checks=(siso,)),
    "L2_NORMALIZATION": Support(configure_l2_normalization, "float32", checks=(siso,), hazards=(_NO_EPSILON,)).tuned(
        epsilon=0.0
    ),
}
