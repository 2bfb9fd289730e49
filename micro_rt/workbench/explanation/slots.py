"""CIRCULAR_BUFFER: where an element comes from."""

from micro_rt.workbench.explanation.stages import Explanation, bracketed


def shifted(calc: Explanation) -> None:
    batch, slot, *place = calc.index
    if not batch and slot == calc.output.shape[2] - 1:
        source = (0, 0, *place)
        calc.note("newest", calc.operand(0)[(0, *source)], f"the input at {bracketed(source)}")
    else:
        source = (batch, slot + (not batch), *place)
        calc.note("older", calc.operand(1)[(0, *source)], f"the buffer at {bracketed(source)}, before this call")
