"""How the desktop runtimes inherit an element-wise operator, and how far TFLite 2.14 broadcasts."""

from dataclasses import replace

from micro_rt.operators.broadcasting import broadcasts, highest_rank
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.table import Support


def _keeps_output_rank(node: Node) -> None:
    """The desktop works the output's shape out for itself."""
    rank = max(each.rank for each in node.inputs if each)
    modelled_only_if(node.output.rank == rank, f"it resizes its output {node.output} to {rank} axes")


def taking(entry: Support, types: str) -> Support:
    """TFLM's entry, for these types."""
    inherited = inherit(entry)
    return replace(inherited, types=types, run_checks=(*inherited.run_checks, _keeps_output_rank))


def broadcasting_up_to(rank: int, entry: Support, *, pads_shapes: bool = False, unless: str = "") -> Support:
    """The same entry, aborting on a broadcast of more axes ``unless`` the type is this one.

    With ``pads_shapes``, inputs that differ only in leading axes of size 1 are no broadcast.
    """

    def check(node: Node) -> None:
        differ = broadcasts(node) if pads_shapes else len({each.shape for each in node.inputs if each}) > 1
        undefined_unless(
            not differ or highest_rank(node) <= rank or node.input().type == unless,
            f"it aborts on a broadcast of more than {rank} axes",
        )

    return replace(entry, run_checks=(*entry.run_checks, check))
