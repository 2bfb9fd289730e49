"""TFLite_Detection_PostProcess where random models seldom go, and the verdicts of the runtimes that lack it."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.observation import observe
from micro_rt.workbench.explanation import explain
from tests.differential.comparison import compare
from tests.support.bits import assert_same_bits
from tests.support.random_models import Case
from tests.support.recordings import RECORDINGS

ANCHORS = [[0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 2, 2], [9, 9, 2, 2]]  # The second covers half of the first.
SCORES = [[0.5, 0.25], [0.75, 0.25], [0.25, 0.75], [0.25, 0.125]]
INPUTS = [np.zeros((1, 1, 4, 4), np.float32), np.float32([[SCORES]])]


def detector(rows=3, shapes=None, **changes):
    options = {f"{each}_scale": 1 for each in "yxhw"} | {
        "num_classes": 2, "max_detections": rows, "max_classes_per_detection": 1, "nms_score_threshold": 0.25,
        "nms_iou_threshold": 0.5,
    }  # fmt: skip
    inputs = [tensor("float32", (1, 4, 4)), tensor("float32", (1, 4, 2)), constant("float32", ANCHORS)]
    outputs = [tensor("float32", each) for each in shapes or ((1, rows, 4), (1, rows), (1, rows), (1,))]
    return build(layer("TFLite_Detection_PostProcess", inputs, outputs, **options | changes))


@pytest.mark.parametrize(("overlap", "last_box"), [(0.5, [-1, -1, 1, 1]), (0.49, [8, 8, 10, 10])])
def test_a_box_stays_at_exactly_either_threshold_and_ties_favour_the_lower_number(overlap, last_box):
    boxes, classes, _, count = micro_rt.run(detector(nms_iou_threshold=overlap), INPUTS, "tflm")
    assert boxes[0, 0].tolist() == [[-1, -0.5, 1, 0.5], [4, 4, 6, 6], last_box]
    assert (classes.ravel().tolist(), count.item()) == ([0, 1, 0], 3)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"nms_score_threshold": 0.6}, "leaves part of its output unwritten"),
        ({"max_classes_per_detection": 2, "shapes": [(1, 16, 4), (1, 16), (1, 16), (1,)]}, "skips rows"),
    ],
)
def test_rows_that_fast_suppression_does_not_write(changes, reason, wheels):
    with pytest.raises(micro_rt.UndefinedResultError, match=reason):
        micro_rt.run(detector(**changes), INPUTS, "tflm")
    assert compare(Case(detector(**changes), INPUTS), "tflm", wheels) == "undefined (depends on memory)"


def test_regular_suppression_writes_all_rows_up_to_max_detections():
    assert not program_for(detector(use_regular_nms=True), "tflm").leaves_unwritten
    with pytest.raises(micro_rt.UndefinedResultError, match="leaves part of its output unwritten"):
        micro_rt.run(detector(shapes=[(1, 4, 4), (1, 4), (1, 4), (1,)], use_regular_nms=True), INPUTS, "tflm")


def test_outputs_without_shapes_as_the_converter_leaves_them():
    with pytest.raises(micro_rt.UndefinedResultError, match="store their shapes in the model"):
        micro_rt.run(detector(shapes=[()] * 4), INPUTS, "tflm")


def test_one_detection_has_room_for_only_one_list_of_boxes(wheels):
    """After the first class one box is kept, and the second adds three, or four."""
    regular = {"rows": 1, "use_regular_nms": True}
    assert compare(Case(detector(**regular), INPUTS), "tflm", wheels) == "equal"
    with pytest.raises(micro_rt.UndefinedResultError, match="scratch buffer"):
        micro_rt.run(detector(**regular, nms_score_threshold=0), INPUTS, "tflm")


@pytest.mark.parametrize("name", ["detection_regular_000", "detection_fast_000"])
def test_explain_retraces_every_element(name):
    case = RECORDINGS[f"custom/{name}"]
    seen = observe(program_for(case.model(), "tflm"), 0, case.arrays("input"))
    recorded = np.concatenate([each[0].ravel() for each in case.arrays("tflm")])
    assert_same_bits([np.float32([explain(seen, at).stages[-1].value for at in range(recorded.size)])], [recorded])


def test_the_desktop_has_a_kernel_of_its_own_and_onert_micro_has_none(wheels):
    assert not isinstance(wheels.run("litert-ref", detector().source, INPUTS), Exception)
    with pytest.raises(micro_rt.NotModelledError, match="the runtime has this operator"):
        micro_rt.run(detector(), INPUTS, "litert-ref")
    with pytest.raises(micro_rt.StatusError, match="Use TFLM"):
        micro_rt.run(detector(), INPUTS, "onert-micro")
