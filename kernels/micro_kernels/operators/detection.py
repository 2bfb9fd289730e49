"""TFLite_Detection_PostProcess: an SSD's boxes from their anchors, thinned out by non-maximum suppression.

A box is ``(ymin, xmin, ymax, xmax)``. No float32 product feeds only a sum, so no compiler fuses those.
"""

from dataclasses import dataclass

import numpy as np

from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.cpu import Cpu
from micro_kernels.primitives.floats import fused_multiply_add_double, narrow_estimate
from micro_kernels.status import Status, UndefinedBehaviourError

NONE = -1
"""In place of the number of a box, where too few are left."""


@dataclass(frozen=True)
class DetectionParams:
    """The operator's options. ``scales`` divide the encodings y, x, height and width."""

    scales: Floats
    num_classes: int
    max_detections: int
    detections_per_class: int
    score_threshold: np.float32
    iou_threshold: np.float32
    use_regular_nms: bool


def detection_postprocess(
    params: DetectionParams, encodings: Floats, scores: Floats, anchors: Floats, *outputs: Floats, cpu: Cpu
) -> Status:
    """Write the best boxes, their classes, their scores and their number. One box without an area fails the call.

    Fast suppression lets each box stand for its best class, and leaves the rows after the last detection unwritten.
    Regular suppression treats each class alone, and fills those rows with zeros. A background class comes first.
    """
    vectors, count = len(scores), scores.shape[2]
    anchors = anchors.reshape(vectors, -1)[:, : 4 * count].reshape(vectors, count, 4)
    boxes = corners(*centres_and_halves(encodings[:, 0, :, :4], anchors, params.scales, cpu))
    if np.any(boxes[..., :2] >= boxes[..., 2:]):
        return Status.FAILED_CHECK_CONDITION
    scores = scores[:, 0, :, -params.num_classes :]
    chosen, classes = select(params, boxes, scores)

    *columns, total = (each.reshape(vectors, -1) for each in outputs)
    if params.use_regular_nms:
        for column, width in zip(columns, (4, 1, 1), strict=True):
            column[:, : width * params.max_detections] = 0
    vector, row = np.nonzero(chosen != NONE)
    box, label = chosen[vector, row], classes[vector, row]
    columns[0][vector[:, None], 4 * row[:, None] + np.arange(4)] = boxes[vector, box]
    columns[1][vector, row] = label
    columns[2][vector, row] = scores[vector, box, label]
    total[:, 0] = np.count_nonzero(chosen != NONE, axis=1)
    return Status.OK


def centres_and_halves(encodings: Floats, anchors: Floats, scales: Floats, cpu: Cpu) -> tuple[Floats, Floats]:
    """``centre = t / scale * size + anchor`` and ``half = exp(t / scale) / 2 * size``, in doubles, then narrowed.

    The centre's sum is fused where the CPU contracts doubles.
    """
    steps = encodings.astype(np.float64) / scales.astype(np.float64)
    shifts, growths = steps[..., :2], steps[..., 2:]
    origins, sizes = anchors[..., :2].astype(np.float64), anchors[..., 2:].astype(np.float64)
    sums = shifts * sizes + origins
    if cpu.contracts and cpu.double_fpu:
        sums = np.where(np.isfinite(sums), fused_multiply_add_double(shifts, sizes, origins), sums)
    centres = sums.astype(np.float32)
    halves = narrow_estimate(
        0.5 * np.exp(growths) * sizes, lambda x, size: 0.5 * cpu.libm.exp(x) * size, growths, sizes
    )
    return centres, halves


def corners(centres: Floats, halves: Floats) -> Floats:
    return np.concatenate([centres - halves, centres + halves], axis=-1)


def select(params: DetectionParams, boxes: Floats, scores: Floats) -> tuple[Ints, Ints]:
    """For each vector, the numbers of the detected boxes and their classes, the best first."""
    return (_regular if params.use_regular_nms else _fast)(params, boxes, scores)


def intersection_over_union(first: Floats, second: Floats) -> Floats:
    """In float32, broadcast, and 0 if either area is 0. As in C++, a NaN corner counts only if it is the first's."""
    low = np.where(first[..., :2] < second[..., :2], second[..., :2], first[..., :2])
    high = np.where(second[..., 2:] < first[..., 2:], second[..., 2:], first[..., 2:])
    common = np.maximum(high - low, np.float32(0)).prod(axis=-1)
    one, other = ((each[..., 2:] - each[..., :2]).prod(axis=-1) for each in (first, second))
    return np.where((one <= 0) | (other <= 0), np.float32(0), common / (one + other - common))


def suppress(params: DetectionParams, boxes: Floats, scores: Floats, most: int) -> Ints:
    """For each row of ``scores`` (vectors, rows, boxes), the numbers of at most so many boxes, the best first.

    A box needs a score of at least the threshold, and goes if it overlaps a better one by more than the other
    threshold. Of equal scores the lower number is better.
    """
    vectors, rows, count = scores.shape
    scores = scores.reshape(-1, count)
    order = np.argsort(-scores, axis=1, kind="stable")
    left = np.take_along_axis(scores, order, axis=1) >= params.score_threshold
    chosen = np.full((len(scores), min(most, count)), NONE)
    for turn in range(chosen.shape[1]):
        row, place = np.nonzero(left)
        if not row.size:
            break
        best = left.argmax(axis=1)[row]
        chosen[row, turn] = winner = order[row, best]
        overlap = intersection_over_union(boxes[row // rows, winner], boxes[row // rows, order[row, place]])
        left[row, place] = (place != best) & ~(overlap > params.iou_threshold)
    return chosen.reshape(vectors, rows, -1)


def _fast(params: DetectionParams, boxes: Floats, scores: Floats) -> tuple[Ints, Ints]:
    """A NaN score is a box's best only in the first class."""
    is_passed_over = np.isnan(scores) & (np.arange(params.num_classes) > 0)
    classes = np.where(is_passed_over, -np.inf, scores).argmax(axis=2)
    best = np.take_along_axis(scores, classes[..., None], axis=2).swapaxes(1, 2)
    chosen = suppress(params, boxes, best, params.max_detections)[:, 0]
    return chosen, np.take_along_axis(classes, chosen, axis=1)


def _regular(params: DetectionParams, boxes: Floats, scores: Floats) -> tuple[Ints, Ints]:
    """Of equal scores the lower class is better."""
    scores, count = scores.swapaxes(1, 2), boxes.shape[1]
    room = -(-params.max_detections * count // 4) * 4  # of upstream's lists, which the arena rounds up to 16 bytes
    may_overrun = params.max_detections + count > room
    most = params.detections_per_class if may_overrun else min(params.detections_per_class, params.max_detections)
    chosen = suppress(params, boxes, scores, most)
    is_found = chosen != NONE
    if may_overrun and _longest_list(is_found, params.max_detections) > room:
        raise UndefinedBehaviourError("a class has more detections than its scratch buffer holds. Raise max_detections")
    keys = np.where(is_found, -np.take_along_axis(scores, chosen, axis=2), np.nan).reshape(len(chosen), -1)
    order = np.argsort(keys, axis=1, kind="stable")[:, : params.max_detections]
    return np.take_along_axis(chosen.reshape(keys.shape), order, axis=1), order // chosen.shape[2]


def _longest_list(is_found: Array, max_detections: int) -> int:
    """Upstream appends each class's detections to the best of the classes before it."""
    found = is_found.sum(axis=2)
    return int((np.minimum(found.cumsum(axis=1) - found, max_detections) + found).max())
