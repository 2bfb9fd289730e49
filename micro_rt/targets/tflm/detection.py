"""TFLite_Detection_PostProcess. It checks little as the model loads, and most as it runs."""

import numpy as np

from micro_rt.operators.detection import configure_detection, integer, number
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import arity, input_rank, input_type
from micro_rt.targets.table import Support


def scratch_buffers(node: Node) -> list[int]:
    boxes, most, classes = node.input().shape[1], integer(node, "max_detections"), integer(node, "num_classes")
    words_per_box = (1, 1, most, most, 1, most, max(classes, most), min(boxes, most))
    return [boxes, 16 * boxes, 4 * node.input(1).size, *(4 * boxes * each for each in words_per_box)]


def _has_options(node: Node) -> None:
    number(node, "num_classes")


def _shapes_fit(node: Node) -> None:
    encodings, scores, classes = node.input(0), node.input(1), integer(node, "num_classes")
    batches, boxes, coordinates = encodings.shape
    refused_unless(batches == 1 and coordinates >= 4, f"expected one batch of boxes of 4 values, got {encodings}")
    refused_unless(
        scores.shape in ((1, boxes, classes), (1, boxes, classes + 1)),
        f"expected scores for {boxes} boxes and {classes} classes, with or without a background, got {scores}",
    )


def _options_fit(node: Node) -> None:
    name = "detections_per_class" if integer(node, "use_regular_nms") else "max_classes_per_detection"
    refused_unless(integer(node, name) > 0, f"{name} must be positive, not {integer(node, name)}")
    overlap = np.float32(number(node, "nms_iou_threshold"))
    is_used = integer(node, "num_classes") > 0
    refused_unless(0 < overlap <= 1 or not is_used, f"nms_iou_threshold must be above 0 and at most 1, not {overlap!s}")


OPERATORS = {
    "TFLite_Detection_PostProcess": Support(
        configure_detection,
        "float32",
        checks=(_has_options, arity(3, outputs=4), input_rank(0, 3), input_rank(1, 3), input_rank(2, 2)),
        run_checks=(_shapes_fit, input_type(1, "float32"), _options_fit),
    )
}
