"""What a proof rests on, what stops it, and which targets are provably the same."""

from collections.abc import Iterator, Sequence

from micro_rt.diagnosis.proof import Ground, Grouping, Proof, prove
from micro_rt.files.text import counted
from micro_rt.reports.report import Block, Heading, Text, spans
from micro_rt.runtime.program import Program
from micro_rt.runtime.records import layer_record
from micro_rt.targets.names import Target

_GROUNDS = {
    Ground.KERNEL: "the same kernel and constants",
    Ground.ENUMERATION: "the same result for each value of the input",
    Ground.THRESHOLDS: "the same sums, and requantizations that step to each code at the same sum",
}
_GROUPS_SHOWN = 3


def proof_record(proof: Proof) -> dict[str, object]:
    return {
        "layers": [layer_record(node) | {"ground": ground.value} for node, ground in proof.grounds.items()],
        "obstacles": [layer_record(each.node) | {"reason": each.reason} for each in proof.obstacles],
    }


def ground_blocks(proof: Proof) -> Iterator[Block]:
    layers: dict[tuple[int, Ground], list[int]] = {}
    for node, ground in proof.grounds.items():
        layers.setdefault((node.subgraph_index, ground), []).append(node.operator.index)
    for (subgraph, ground), numbers in layers.items():
        where = f"{'Layers' if numbers[1:] else 'Layer'} {', '.join(spans(numbers))}"
        yield Text(f"{where}{f' of subgraph {subgraph}' * bool(subgraph)}: {_GROUNDS[ground]}.", indent=2, hang=2)
    yield Text("The proof is about micro-rt's models of the two targets.")


def obstacle_blocks(proof: Proof) -> Iterator[Text]:
    if proof.obstacles:
        first, *others = proof.obstacles
        more = f" {counted(len(others), 'later layer')} would stop it too." * bool(others)
        yield Text(f"A proof stops at {first.node}: {first.reason}.{more}", hang=2)


def grouping_record(grouping: Grouping) -> dict[str, object]:
    return {
        "groups": [[target.name for target in group] for group in grouping.groups],
        "unproved": [target.name for target in grouping.unproved],
        "failing": [target.name for target in grouping.failing],
    }


def grouping_blocks(program: Program, grouping: Grouping) -> Iterator[Block]:
    """The program's target must be the first that was grouped."""
    own, groups = program.target, list(grouping.groups)
    lines: list[tuple[str, Sequence[Target]]] = []
    if groups and own in groups[0]:
        lines.append((f"Provably the same as {own}", groups[0] if groups[0][1:] else ()))
        del groups[0]
    groups.sort(key=len, reverse=True)
    lines += [("Another group", group) for group in groups[:_GROUPS_SHOWN]]
    lines += [("Without a proof", grouping.unproved), ("No result", grouping.failing)]
    yield Heading("Other targets")
    yield from (Text(f"{title}: {_named(targets)}", indent=2, hang=2) for title, targets in lines if targets)
    if own in grouping.unproved:
        yield from (block._replace(indent=2) for block in obstacle_blocks(prove(program, program)))
    if groups:
        rest = groups[_GROUPS_SHOWN:]
        more = f"--json lists {counted(len(rest), 'more group')}. " * bool(rest)
        yield Text(f"{more}No input tells the targets of a group apart. `diff` compares any two.", indent=2, hang=2)


def _named(targets: Sequence[Target]) -> str:
    """As in ``tflm, cmsis-nn on every CPU; esp-nn on host, xtensa; tflm+float32-scales``."""
    by_runtime: dict[str, list[Target]] = {}
    for target in targets:
        by_runtime.setdefault(target.name if "+" in target.name else target.runtime.name, []).append(target)
    by_cpus: dict[str, list[str]] = {}
    for name, (first, *others) in by_runtime.items():
        cpus = [each.cpu.name for each in (first, *others)]
        missing = [cpu for cpu in first.runtime.cpus if cpu not in cpus]
        every = "every CPU" + f" but {', '.join(missing)}" * bool(missing)
        where = f" on {every if len(missing) < len(cpus) else ', '.join(cpus)}"
        is_one_target = "+" in name or len(first.runtime.cpus) == 1
        by_cpus.setdefault("" if is_one_target else where, []).append(name)
    return "; ".join(", ".join(names) + where for where, names in by_cpus.items())
