"""onert-micro's BATCH_MATMUL."""

from micro_rt.operators.batch_matmul import adjoints, configure_batch_matmul, product_shape
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import tiso
from micro_rt.targets.table import Support


def _shapes_match(node: Node) -> None:
    lhs, rhs, y = node.input(0), node.input(1), node.output
    modelled_only_if(y.rank <= 5, f"{y} has more than three batch axes")
    modelled_only_if(product_shape(lhs, rhs, adjoints(node)) == y.shape, f"{lhs} times {rhs} does not give {y}")


def _misreads_shapes(node: Node) -> bool:
    lhs, rhs = node.input(0), node.input(1)
    lhs_batches, rhs_batches = ((1, 1, 1, *each.shape)[-5:-2] for each in (lhs, rhs))
    return lhs_batches != rhs_batches or product_shape(lhs, rhs, (False, False)) != node.output.shape


IGNORED_ADJOINT = Hazard(
    id="Q10-adjoint",
    name="batch-matmul-adjoint-ignored",
    condition="BATCH_MATMUL has an adjoint operand, whose matrices are square.",
    effect="The flag is ignored, so the operand is not transposed.",
    advice="Transpose the operand with a separate TRANSPOSE.",
    applies=lambda node: any(adjoints(node)) and node.input().shape[-1] > 1 and not _misreads_shapes(node),
)

MISREAD_SHAPES = Hazard(
    id="Q10-shapes",
    name="batch-matmul-out-of-bounds",
    condition="BATCH_MATMUL broadcasts batches, or has an adjoint operand whose matrices are not square.",
    effect="It neither broadcasts nor transposes, so it goes out of bounds or leaves output unwritten.",
    advice="Give both operands the same batches, and use a separate TRANSPOSE.",
    applies=_misreads_shapes,
    harm=Harm.UNDEFINED,
)

OPERATORS = {
    "BATCH_MATMUL": Support(
        configure_batch_matmul,
        "float32",
        checks=(tiso,),
        run_checks=(_shapes_match,),
        hazards=(IGNORED_ADJOINT, MISREAD_SHAPES),
    ).tuned(ignores_adjoints=True)
}
