"""SVDF."""

import numpy as np

from micro_kernels.operators import svdf
from micro_kernels.primitives.clamp import Clamp
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Operand, shared, state
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.operands import is_private
from micro_rt.operators.outcomes import Outcome, modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import unclamped_stage

MEMORY = 4
"""The position of the variable tensor among the inputs."""


def has_history(node: Node) -> bool:
    """A state of length 1 holds only the current input's features."""
    return node.input(2).shape[1:] != (1,)


def require_svdf_shapes(node: Node, outcome: Outcome = undefined_unless) -> None:
    x, feature_weights, time_weights, rank = node.input(), node.input(1), node.input(2), node.options["rank"]
    undefined_unless(rank, "the rank option is 0, and the kernel divides by it")
    are_matrices = x.rank == feature_weights.rank == time_weights.rank == 2
    outcome(are_matrices, f"input and weights must have rank 2, not {x}, {feature_weights} and {time_weights}")
    (batches, depth), filters, length = x.shape, feature_weights.shape[0], time_weights.shape[1]
    outcome(filters % rank == 0, f"the rank option {rank} does not divide the {filters} filters")
    if bias := node.optional(3):
        outcome(bias.shape[:1] == (filters // rank,), f"the bias must have {filters // rank} elements, not {bias}")
    wanted = {
        feature_weights: (filters, depth),
        time_weights: (filters, length),
        node.input(MEMORY): (batches, filters * length),
        node.output: (batches, filters // rank),
    }
    for each, shape in wanted.items():
        outcome(each.shape == shape, f"{each} should have shape {list(shape)}")


def svdf_params(
    node: Node, *, saturates_to: type[np.integer] | None = None, symmetric: bool = False, offsets_weights: bool = False
) -> svdf.SvdfParams:
    """Features saturate to the memory's type unless told otherwise. ``symmetric`` ignores the memory's zero point.

    ``offsets_weights`` uses an int8 memory's zero point as the weights' in the input-offset correction term.
    """
    x, feature_weights, time_weights, memory, y = *map(node.input, (0, 1, 2, MEMORY)), node.output
    modelled_only_if(max(abs(x.zero_point), abs(memory.zero_point)) <= 2**16, "a zero point is far outside its type")
    return svdf.SvdfParams(
        node.options["rank"],
        -x.zero_point,
        node.multiplier(x.scale * feature_weights.scale / memory.scale),
        Clamp.spanning(np.dtype(saturates_to or memory.dtype)),
        0 if symmetric else memory.zero_point,
        unclamped_stage(node.multiplier(memory.scale * time_weights.scale / y.scale), y),
        x.shape[-1] * x.zero_point * memory.zero_point if offsets_weights and memory.type == "int8" else 0,
    )


def configure_svdf(
    node: Node,
    *,
    keeps_state: bool = True,
    compares: bool = False,
    saturates_to: type[np.integer] | None = None,
    symmetric: bool = False,
    offsets_weights: bool = False,
) -> Call:
    """``compares`` is passed to `FloatSvdfParams`, and the last three settings to `svdf_params`."""
    require_svdf_shapes(node)
    x, feature_weights, time_weights, memory = map(node.input, (0, 1, 2, MEMORY))
    bias = node.optional(3)
    modelled_only_if(x.size and memory.size, f"the input {x} or the state {memory} is empty")
    modelled_only_if(is_private(node, memory), f"the state {memory.name!r} is also used elsewhere")
    operands: tuple[Tensor | Operand, ...] = (
        x,
        *map(shared, (feature_weights, time_weights, bias)),
        state(memory, kept=keeps_state and has_history(node)),
    )
    work = x.shape[0] * (feature_weights.size + time_weights.size)
    if x.type == "float32":
        for each in (*node.inputs, node.output):
            undefined_unless(each is None or each.type == "float32", f"expected float32, got {each}")
        modelled_only_if(not activation_of(node).isdigit(), f"unknown activation {activation_of(node)}")
        floats = svdf.FloatSvdfParams(node.options["rank"], activation_of(node), compares)
        passes = x.shape[-1] + time_weights.shape[-1] + floats.rank
        return node.call(svdf.float_svdf, floats, *operands, work=work, passes=passes)
    modelled_only_if(memory.type == time_weights.type, f"the state must be {time_weights.type}, not {memory}")
    params = svdf_params(node, saturates_to=saturates_to, symmetric=symmetric, offsets_weights=offsets_weights)
    return node.call(svdf.svdf, params, *operands, work=work)
