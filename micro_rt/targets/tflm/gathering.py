"""TFLM's operators that gather."""

import numpy as np

from micro_kernels.operators.gathering import GatherNdParams
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model
from micro_rt.operators import gathering
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import arity, input_rank, input_type
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.movement import gather_nd_wrong_row, valid_index_depth
from micro_rt.targets.table import Support

_TYPES = "float32 int8"
_OPERANDS = (arity(2), input_type(0, _TYPES), input_type(1, "int32"))


def _dequantizes(node: Node) -> bool:
    return (node.input(1).type, node.output.type) == ("int8", "float32")


def table_matches_output(node: Node) -> None:
    table, y = node.input(1), node.output
    refused_unless(table.rank >= 2, f"the table must have rank 2 or more, not {table}")
    refused_unless(table.type == y.type or _dequantizes(node), f"table and output types differ: {table}, {y}")
    refused_unless(
        not (_dequantizes(node) and table.zero_point), f"the table needs zero point 0, not {table.zero_point}"
    )


def _scale_per_row_example() -> Model:
    table = constant("int8", [[1], [1]], [1.0, 2.0])
    return build(layer("EMBEDDING_LOOKUP", [tensor("int32", (1,)), table], tensor("float32", (1, 1))))


_SCALE_PER_ROW = Hazard(
    id="tflm-embedding-scales",
    name="embedding-per-row-scales-ignored",
    condition="EMBEDDING_LOOKUP dequantizes a table that has a scale per row.",
    effect="The first row's scale is used for all rows.",
    advice="Quantize the table with one scale.",
    applies=lambda node: _dequantizes(node) and np.unique(node.input(1).scales).size > 1,
    example=_scale_per_row_example,
    example_inputs=([1],),
)

OPERATORS = {
    "GATHER": Support(gathering.configure_gather, _TYPES, checks=(*_OPERANDS, gathering.gather_axes)).tuned(
        checked=True, resizes=True
    ),
    "GATHER_ND": Support(
        gathering.configure_gather_nd,
        _TYPES,
        checks=(*_OPERANDS, input_rank(0, 1, 8), input_rank(1, 1, 8), valid_index_depth),
        hazards=(gather_nd_wrong_row("tflm-gather-nd-index", "tflm-gather-nd-reads-wrong-row"),),
    ).tuned(params=GatherNdParams(), resizes=True),
    "EMBEDDING_LOOKUP": Support(
        gathering.configure_embedding_lookup,
        _TYPES,
        checks=(arity(2), input_rank(0, 1), input_type(0, "int32"), input_type(1, _TYPES), table_matches_output),
        main_input=1,
        hazards=(_SCALE_PER_ROW,),
    ),
}
