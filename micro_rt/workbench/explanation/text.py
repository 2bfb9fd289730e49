"""An explanation as plain text."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from micro_rt.files.text import excerpt
from micro_rt.workbench.explanation.stages import Explanation, Stage, bracketed

_FEW_TERMS = 8
_FEW_VALUES = 16


def explanation_lines(calc: Explanation, *, everything: bool = False) -> Iterator[str]:
    """The terms and then the stages, or the inputs of a kernel whose stages are not known. The result comes last."""
    if not calc.stages:
        yield from _inputs(calc, everything)
    if calc.terms:
        terms = calc.terms if everything or len(calc.terms) <= _FEW_TERMS + 4 else calc.terms[:_FEW_TERMS]
        cells = [[bracketed(each) if isinstance(each, tuple) else str(each) for each in term] for term in terms]
        yield from _aligned([calc.columns, *cells], ["<" if each.endswith(" at") else ">" for each in calc.columns])
        if len(terms) < len(calc.terms):
            yield f"... and {len(calc.terms) - len(terms):,} more"
        yield ""
    rows = [(stage.name, str(stage.value), stage.how + _rounding(stage)) for stage in calc.stages]
    if not rows or rows[-1][0] != "output":
        rows.append(("output", str(calc.value), ""))
    yield from _aligned(rows, "<><")


def _rounding(stage: Stage) -> str:
    if stage.exact is None or stage.dropped is None:
        return ""
    if stage.overflows:
        return f": OVERFLOW from {_decimal(stage.exact)}"
    if not stage.dropped:
        return ": exact"
    return f": {'TIE at' if stage.is_tie else 'from'} {_decimal(stage.exact)}, dropped {float(stage.dropped):+.10g}"


def _decimal(value: Fraction) -> str:
    return str(value) if value.denominator == 1 else f"{float(value):.12g}"


def _inputs(calc: Explanation, everything: bool) -> Iterator[str]:
    for operand, array in zip(calc.call.operands, calc.inputs, strict=True):
        if operand.tensor is None or array is None:
            continue
        values = array.flat[: None if everything else _FEW_VALUES]
        text = " ".join(map(str, values)) + " ..." * (len(values) < array.size)
        yield f"{excerpt(operand.tensor.name)} {operand.tensor}: {text}"
        if array.shape == calc.output.shape and calc.index:
            yield f"  at {bracketed(calc.index)}: {array.flat[calc.flat_index]!s}"
    yield ""


def _aligned(rows: Sequence[Sequence[str]], sides: Sequence[str]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip()
