"""CMSIS-NN's int8 PAD and TRANSPOSE, which support four axes."""

from dataclasses import replace

from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.operators.rearranging import configure_transpose
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.movement import OPERATORS


def _is_int8(node: Node, *ranks: int) -> bool:
    return node.input().type == "int8" and node.input().rank in ranks


_PAD_RANK = Hazard(
    id="cmsis-pad-rank",
    name="pad-ignores-fifth-axis",
    condition="The output of an int8 PAD has five axes, and the first is longer than 1.",
    effect="The kernel ignores that axis, and leaves the rest of the output unwritten.",
    advice="RESHAPE to four axes around the PAD.",
    applies=lambda node: _is_int8(node, 5) and node.output.shape[0] > 1,
    harm=Harm.UNDEFINED,
)

_TRANSPOSE_RANK = Hazard(
    id="cmsis-transpose-rank",
    name="rank-5-transpose-writes-nothing",
    condition="An int8 TRANSPOSE has five axes.",
    effect="The kernel fails, its error status is ignored, and the output is never written.",
    advice="RESHAPE to four axes around the TRANSPOSE.",
    applies=lambda node: _is_int8(node, 5),
    harm=Harm.UNDEFINED,
)


def _transpose(*ranks: int, hazard_id: str, name: str, axes: str, max_columns: int) -> Support:
    """At these ranks, a permutation that keeps all axes but the last two is treated as a swap of those two."""

    def takes_shortcut(node: Node) -> bool:
        return _is_int8(node, *ranks) and node.constant(1).tolist()[:-2] == list(range(node.input().rank - 2))

    def configure(node: Node) -> Call:
        if swaps := takes_shortcut(node):
            rows, columns = node.input().shape[-2:]
            modelled_only_if(rows < 2**16 and columns <= max_columns, f"{node.input()} overflows 16-bit offsets")
        return configure_transpose(node, swaps_last_axes=swaps)

    def swaps_identity(node: Node) -> bool:
        x = node.input()
        return takes_shortcut(node) and node.constant(1)[-1] == x.rank - 1 and min(x.shape[-2:]) > 1

    identity = Hazard(
        id=hazard_id,
        name=name,
        condition=f"An int8 TRANSPOSE of {axes} axes has the identity permutation.",
        effect="The kernel swaps the last two axes regardless.",
        advice="Remove the operator.",
        applies=swaps_identity,
    )
    reference = OPERATORS["TRANSPOSE"]
    return replace(reference, configure=configure, hazards=(*reference.hazards, _TRANSPOSE_RANK, identity))


_PAD = replace(OPERATORS["PAD"], hazards=(_PAD_RANK,))

LIBRARY = {
    "PAD": _PAD,
    "PADV2": _PAD,
    "TRANSPOSE": _transpose(
        2, hazard_id="cmsis-transpose-identity", name="identity-transpose-swaps-axes", axes="two", max_columns=2**16 - 1
    ),
}
HELIUM = {
    "TRANSPOSE": _transpose(
        2,
        4,
        hazard_id="cmsis-helium-transpose-identity",
        name="helium-identity-transpose-swaps-axes",
        axes="two or four",
        max_columns=2**16 // 7,
    )
}
