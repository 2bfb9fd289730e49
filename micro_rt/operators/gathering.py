"""GATHER, GATHER_ND and EMBEDDING_LOOKUP."""

from micro_kernels.operators import gathering
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_output, require_same_type
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless


def _indexes(node: Node, position: int, types: str) -> Tensor:
    indexes = node.input(position)
    undefined_unless(indexes.type in types.split(), f"the kernel reads the indices {indexes} as int32")
    return indexes


def gather_axes(node: Node) -> tuple[int, int]:
    """The axis, and the number of leading axes that the tensor and its indexes have in common."""
    x, indexes = node.input(0), node.input(1)
    axis, batch_dims = node.options["axis"], node.options["batch_dims"]
    refused_unless(-x.rank <= axis < x.rank, f"{x} has no axis {axis}")
    axis, batch_dims = axis % x.rank, batch_dims + indexes.rank * (batch_dims < 0)
    refused_unless(
        0 <= batch_dims <= min(axis, indexes.rank) and x.shape[:batch_dims] == indexes.shape[:batch_dims],
        f"{x} and {indexes} do not share {batch_dims} batch axes before axis {axis}",
    )
    return axis, batch_dims


def configure_gather(node: Node, *, index_types: str = "int32", checked: bool = False, resizes: bool = False) -> Call:
    x, indexes = node.input(), _indexes(node, 1, index_types)
    require_same_type(x, node.output)
    axis, batch_dims = gather_axes(node)
    require_output(node, (*x.shape[:axis], *indexes.shape[batch_dims:], *x.shape[axis + 1 :]), resizes=resizes)
    return node.call(gathering.gather, gathering.GatherParams(axis, batch_dims, checked), x, indexes)


def configure_gather_nd(
    node: Node, *, params: gathering.GatherNdParams, index_types: str = "int32", resizes: bool = False
) -> Call:
    x, indexes = node.input(), _indexes(node, 1, index_types)
    require_same_type(x, node.output)
    modelled_only_if(x.size and indexes.size and indexes.rank, f"empty tensor or scalar indices: {x}, {indexes}")
    undefined_unless(indexes.shape[-1] <= x.rank, f"{indexes} addresses more axes than {x} has")
    require_output(node, (*indexes.shape[:-1], *x.shape[indexes.shape[-1] :]), resizes=resizes)
    return node.call(gathering.gather_nd, params, x, indexes)


def configure_embedding_lookup(node: Node, *, scale_per_row: bool = False) -> Call:
    """An int8 table with a float output is dequantized."""
    indexes, table, y = _indexes(node, 0, "int32"), node.input(1), node.output
    modelled_only_if(table.size, f"the table {table} is empty")
    require_output(node, (indexes.size, *table.shape[1:]), resizes=True)
    if (table.type, y.type) != ("int8", "float32"):
        require_same_type(table, y)
        return node.call(gathering.gather, gathering.GatherParams(checked=True), table, indexes)
    scales = table.scales.tolist() if scale_per_row and table.scales.size else [float(table.scale)]
    return node.call(gathering.dequantizing_lookup, gathering.LookupParams(tuple(scales)), table, indexes)
