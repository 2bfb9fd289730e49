"""Writes the pages that come from the runtimes' tables, and the table of what is recorded: ``make docs``."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from docs.catalogue import HazardScope, hazard_catalogue
from docs.recorded import recorded_table
from micro_rt.model.graph import Model, Tensor
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.history.snapshots import SNAPSHOTS
from micro_rt.targets.names import RUNTIME_PACKAGES, all_runtimes, parse_target
from micro_rt.targets.recorded import TABLE
from micro_rt.targets.table import Support
from tests.support.hazard_examples import EXAMPLES

_GENERATED = "<!-- `make docs` writes this page from micro_rt/targets. -->"

_OPERATORS = """\
# Operators

The types of each operator's main input that micro-rt computes, by runtime (`f32` is float32, `i8` int8, `u8` uint8). A
dash means that the runtime refuses the operator, and `?` that it may have it but micro-rt does not model it there. The
desktop runtimes take further types, which are reported as not modelled. Shapes, scales and weight types are checked
too: `micro-rt inspect MODEL --target TARGET` gives the verdict on a model. A custom operator that is not
listed is refused by name.
"""

_HAZARDS = """\
# Hazards

A hazard is a bug or pitfall in a runtime that affects its output. micro-rt reports one only where a model meets its
condition. If the wrong result is repeatable, micro-rt returns the same wrong bits with a `HazardWarning`, and a bundle
records it. If it is undefined, the run ends in `UndefinedResultError`. `micro-rt inspect` lists a model's hazards.

A hazard has an id, which never changes, and a name that says what goes wrong. Messages give both, as in
`[Q4] ... (mul-zero-points-added)`, and JSON has the keys `id` and `name`. Each entry ends with the smallest model that
shows the hazard. A tensor is written as `type[shape]@scale,zero point`.
"""


def operator_page() -> Iterator[str]:
    runtimes = {runtime.name: runtime for runtime in all_runtimes()}
    yield _OPERATORS
    yield f"| Operator | {' | '.join(f'`{name}`' for name in runtimes)} |"
    yield "|---" * (1 + len(runtimes)) + "|"
    for name in sorted({name for runtime in runtimes.values() for name in runtime.operators}):
        cells = (_types(each.operators.get(name), name in each.unmodelled) for each in runtimes.values())
        yield f"| {name} | {' | '.join(cells)} |"
    yield f"| **Count** | {' | '.join(str(len(runtime.operators)) for runtime in runtimes.values())} |"


def _types(support: Support | None, is_unmodelled: bool) -> str:
    if support is None:
        return "?" if is_unmodelled else "-"
    return re.sub(r"(f|u|i)(?:loat|int|nt)(\d+)", r"\1\2", support.types)


def hazard_page() -> Iterator[str]:
    catalogue = sorted(hazard_catalogue().items(), key=lambda item: _order(*item))
    yield _HAZARDS
    for heading, group in groupby(catalogue, lambda item: _heading(item[1])):
        yield f"## {heading}\n"
        for hazard, scope in group:
            yield from _entry(hazard, scope)


def _heading(scope: HazardScope) -> str:
    """The first runtime that has the hazard."""
    runtime = parse_target(scope.targets[0]).runtime.name
    return "Older TFLM" if runtime in SNAPSHOTS else runtime


def _order(hazard: Hazard, scope: HazardScope) -> tuple[int, str, str]:
    """By runtime, then by id, with Q2 before Q10."""
    package = RUNTIME_PACKAGES[parse_target(scope.targets[0]).runtime.name]
    runtime = list(RUNTIME_PACKAGES.values()).index(package)
    return runtime, _heading(scope), re.sub(r"\d+", lambda number: number[0].zfill(2), hazard.id)


def _entry(hazard: Hazard, scope: HazardScope) -> Iterator[str]:
    yield f"### {hazard.id}\n"
    yield textwrap.fill(f"{hazard.condition} {hazard.effect} **{hazard.advice}**", 120, break_long_words=False) + "\n"
    yield f"- Name: `{hazard.name}`"
    yield textwrap.fill(f"- Targets: {', '.join(scope.targets)}", 120, subsequent_indent="  ", break_on_hyphens=False)
    yield textwrap.fill(f"- Operators: {', '.join(sorted(scope.operators)) or 'any'}", 120, subsequent_indent="  ")
    yield f"- Result: {hazard.harm.value}"
    if hazard.derived:
        yield "- Evidence: derived from the source. No real runtime has shown it, as no emulator runs this chip's code"
    yield f"- Example: {'; '.join(_layers(EXAMPLES[hazard.id].build()))}\n"


def _layers(model: Model) -> Iterator[str]:
    for graph in model.subgraphs:
        for operator in graph.operators:
            inputs, outputs = (
                ", ".join(_tensor(graph.tensors[index]) for index in indexes if index >= 0)
                for indexes in (operator.inputs, operator.outputs)
            )
            options = (f"{key}={value}" for key, value in operator.options.items() if _is_notable(key, value))
            yield f"`{operator.key}({', '.join([inputs, *options])}) -> {outputs}`"


def _is_notable(option: str, value: object) -> bool:
    defaults_to_one = option.startswith(("stride", "dilation", "depth_multiplier"))
    return value not in (1 if defaults_to_one else 0, "NONE", None, ())


def _tensor(tensor: Tensor) -> str:
    text = str(tensor)
    if tensor.quantization:
        text += (
            "@" + "/".join(f"{scale:g}" for scale in tensor.scales) + f",{tensor.zero_point}" * bool(tensor.zero_point)
        )
    is_short_list = tensor.data is not None and tensor.type == "int32" and tensor.size <= 6
    return f"{text}={tensor.data.tolist()}" if tensor.data is not None and is_short_list else text


def pages() -> dict[Path, str]:
    lines = {"operators.md": operator_page(), "hazards.md": hazard_page()}
    return {TABLE: "\n".join(recorded_table()) + "\n"} | {
        Path(__file__).parent / name: "\n".join([_GENERATED, *each]).rstrip() + "\n" for name, each in lines.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
