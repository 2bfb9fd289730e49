"""An explanation as plain text."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from micro_rt.files.text import excerpt
from micro_rt.workbench.explanation.sheet import Explanation, Line, bracketed

_FEW_TERMS = 8
_FEW_VALUES = 16


def explanation_lines(sheet: Explanation, *, everything: bool = False) -> Iterator[str]:
    """The terms and then the stages, or the inputs of a kernel whose stages are not known. The result comes last."""
    if not sheet.lines:
        yield from _inputs(sheet, everything)
    if sheet.terms:
        terms = sheet.terms if everything or len(sheet.terms) <= _FEW_TERMS + 4 else sheet.terms[:_FEW_TERMS]
        cells = [[bracketed(each) if isinstance(each, tuple) else str(each) for each in term] for term in terms]
        yield from _aligned([sheet.columns, *cells], ["<" if each.endswith(" at") else ">" for each in sheet.columns])
        if len(terms) < len(sheet.terms):
            yield f"... and {len(sheet.terms) - len(terms):,} more"
        yield ""
    rows = [(line.name, str(line.value), line.how + _rounding(line)) for line in sheet.lines]
    if not rows or rows[-1][0] != "output":
        rows.append(("output", str(sheet.value), ""))
    yield from _aligned(rows, "<><")


def _rounding(line: Line) -> str:
    if line.exact is None or line.dropped is None:
        return ""
    if line.overflows:
        return f": OVERFLOW from {_decimal(line.exact)}"
    if not line.dropped:
        return ": exact"
    return f": {'TIE at' if line.is_tie else 'from'} {_decimal(line.exact)}, dropped {float(line.dropped):+.10g}"


def _decimal(value: Fraction) -> str:
    return str(value) if value.denominator == 1 else f"{float(value):.12g}"


def _inputs(sheet: Explanation, everything: bool) -> Iterator[str]:
    for operand, array in zip(sheet.call.operands, sheet.inputs, strict=True):
        if operand.tensor is None or array is None:
            continue
        values = array.flat[: None if everything else _FEW_VALUES]
        text = " ".join(map(str, values)) + " ..." * (len(values) < array.size)
        yield f"{excerpt(operand.tensor.name)} {operand.tensor}: {text}"
        if array.shape == sheet.output.shape and sheet.index:
            yield f"  at {bracketed(sheet.index)}: {array.flat[sheet.flat_index]!s}"
    yield ""


def _aligned(rows: Sequence[Sequence[str]], sides: Sequence[str]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip()
