"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D."""

from micro_kernels.operators import pooling
from micro_rt.operators.call import Call, Kernel
from micro_rt.operators.fused_activation import output_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_output_type
from micro_rt.operators.outcomes import undefined_unless
from micro_rt.operators.windows import PASSES_PER_TAP, require_window_output, window_of

_KERNELS: dict[str, Kernel] = {
    "AVERAGE_POOL_2D": pooling.average_pool,
    "MAX_POOL_2D": pooling.max_pool,
    "L2_POOL_2D": pooling.l2_pool,
}


def configure_pool(node: Node, *, zero_if_unknown: bool = False) -> Call:
    x, y = node.input(), node.output
    undefined_unless(x.rank == y.rank == 4, f"input and output must have rank 4, not {x} and {y}")
    require_output_type(node, x)
    undefined_unless(x.shape[::3] == y.shape[::3], f"batches and channels must agree between {x} and {y}")
    window = window_of(node, x.shape, (node.options["filter_height"], node.options["filter_width"]))
    require_window_output(node, window)
    params = pooling.PoolParams(window, output_clamp(node, zero_if_unknown=zero_if_unknown))
    taps = min(window.size[0], 2 * x.shape[1]) * min(window.size[1], 2 * x.shape[2])
    return node.call(_KERNELS[node.name], params, x, work=y.size * taps, passes=PASSES_PER_TAP * taps)
