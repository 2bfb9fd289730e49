"""TFLite_Detection_PostProcess: which box a row of the outputs holds, and how its corners come about."""

import numpy as np

from micro_kernels.operators import detection
from micro_rt.workbench.explanation.stages import Explanation, fractions

_BOXES, _CLASSES, _SCORES, _COUNT = range(4)


def detected(calc: Explanation) -> None:
    """The terms are the detections, the best first."""
    params, cpu = calc.params, calc.call.cpu
    encodings, scores = calc.operand(0)[0, 0, :, :4], calc.operand(1)[0, 0, :, -params.num_classes :]
    anchors = calc.operand(2).ravel()[: encodings.size].reshape(encodings.shape)
    centres, halves = detection.centres_and_halves(encodings, anchors, params.scales, cpu)
    (chosen,), (classes,) = detection.select(params, detection.corners(centres, halves)[None], scores[None])
    found = [(int(box), int(label)) for box, label in zip(chosen, classes, strict=True) if box != detection.NONE]
    calc.columns = ("row", "anchor", "class", "score")
    calc.terms = [(row, box, label, scores[box, label]) for row, (box, label) in enumerate(found)]

    row, corner = divmod(calc.flat_index, 4 if calc.position == _BOXES else 1)
    if calc.position == _COUNT or row >= len(found):
        calc.note("detections", np.float32(len(found)), "left after suppression")
        if calc.position != _COUNT:
            calc.note("result", np.float32(0), f"row {row} is unused")
        return
    box, label = found[row]
    calc.note("anchor", box, f"of row {row}")
    if calc.position == _CLASSES:
        calc.note("class", np.float32(label), "not counting a background")
    elif calc.position == _SCORES:
        calc.note("score", scores[box, label], f"of class {label}")
    else:
        is_maximum, axis = divmod(corner, 2)
        shift, growth = (f"{encodings[box, at]!s} / {params.scales[at]!s}" for at in (axis, axis + 2))
        origin, size = anchors[box, axis::2]
        centre = calc.note("centre", centres[box, axis], f"{shift} * {size!s} + {origin!s}, in doubles")
        half = calc.note("half", halves[box, axis], f"0.5 * exp({growth}) * {size!s}, in doubles")
        name, sign, step = ("max", "+", half) if is_maximum else ("min", "-", -half)
        exact = fractions(centre, step)
        calc.note("yx"[axis] + name, centre + step, f"centre {sign} half", exact[0] + exact[1] if exact else None)
