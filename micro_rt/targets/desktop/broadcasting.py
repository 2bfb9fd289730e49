"""How the desktop runtimes inherit an element-wise operator, and how far TFLite 2.14 broadcasts."""

from dataclasses import replace

from micro_kernels.status import Status
from micro_rt.operators.broadcasting import broadcasts, highest_rank
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.table import Support

_COMMON_TYPES = ("float32", "int8", "uint8", "int16", "int32", "int64", "bool")


def _keeps_output_rank(node: Node) -> None:
    """Desktop TFLite computes the output's shape itself."""
    rank = max(each.rank for each in node.inputs if each)
    modelled_only_if(node.output.rank == rank, f"the runtime resizes the output {node.output} to rank {rank}")


def with_types(entry: Support, types: str) -> Support:
    """TFLM's entry, for these types. The other common types are refused, and the rare ones are not modelled."""
    inherited = inherit(entry)

    def has_kernel(node: Node) -> None:
        found = node.input(entry.main_input).type
        reason = f"unsupported type {found}; expected {', '.join(types.split())}"
        refused_unless(found in types.split() or found not in _COMMON_TYPES, reason, Status.UNSUPPORTED_TYPE)

    checks, run_checks = (has_kernel, *inherited.checks), (*inherited.run_checks, _keeps_output_rank)
    return replace(inherited, types=types, checks=checks, run_checks=run_checks)


def has_scales(node: Node) -> None:
    modelled_only_if(node.input().scales.size, "int16 without quantization uses a separate kernel")


def broadcasting_up_to(rank: int, entry: Support, *, pads_shapes: bool = False, unless: str = "") -> Support:
    """The same entry, aborting on a broadcast of more axes ``unless`` the type is this one.

    With ``pads_shapes``, inputs that differ only in leading axes of size 1 do not count as a broadcast.
    """

    def check(node: Node) -> None:
        differ = broadcasts(node) if pads_shapes else len({each.shape for each in node.inputs if each}) > 1
        undefined_unless(
            not differ or highest_rank(node) <= rank or node.input().type == unless,
            f"the kernel aborts on a broadcast of more than {rank} axes",
        )

    return replace(entry, run_checks=(*entry.run_checks, check))
