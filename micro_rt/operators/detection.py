"""TFLite_Detection_PostProcess."""

import math

import numpy as np

from micro_kernels.operators.detection import DetectionParams, detection_postprocess
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_custom_options
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless

_DEFAULTS = {"detections_per_class": 100}
_PASSES_PER_DETECTION = 30
_WORK_PER_OVERLAP = 20


def number(node: Node, name: str) -> float:
    """An option, found by its name. Most are 0 if they are missing."""
    require_custom_options(node)
    value = node.options.get(name)
    if value is None:
        return _DEFAULTS.get(name, 0)
    modelled_only_if(isinstance(value, int | float), f"its option {name} is not a number")
    return float(value)


def integer(node: Node, name: str) -> int:
    value = number(node, name)
    modelled_only_if(abs(value) < 2**31, f"its option {name} is {value}, which is no int32")
    return math.trunc(value)


def configure_detection(node: Node) -> Call:
    encodings, scores, anchors = node.all_inputs()
    params = DetectionParams(
        scales=np.array([number(node, f"{each}_scale") for each in "yxhw"], np.float32),
        num_classes=integer(node, "num_classes"),
        max_detections=integer(node, "max_detections"),
        detections_per_class=integer(node, "detections_per_class"),
        score_threshold=np.float32(number(node, "nms_score_threshold")),
        iou_threshold=np.float32(number(node, "nms_iou_threshold")),
        use_regular_nms=bool(integer(node, "use_regular_nms")),
    )
    boxes, is_regular = encodings.shape[1], params.use_regular_nms
    modelled_only_if(min(boxes, params.num_classes, params.max_detections) > 0, "it has no box, class or detection")
    for tensor in (anchors, *node.outputs):
        modelled_only_if(tensor.type == "float32", f"it takes the bytes of {tensor.name!r}, {tensor}, for float32")
    undefined_unless(anchors.size >= 4 * boxes, f"it reads {boxes} anchors from {anchors}")
    undefined_unless(
        is_regular or min(integer(node, "max_classes_per_detection"), params.num_classes) == 1,
        "with several classes per detection, fast suppression skips rows of its outputs and writes beyond them. "
        "Export the model with max_classes_per_detection 1, or with use_regular_nms",
    )
    rows = params.max_detections if is_regular else min(params.max_detections, boxes)
    sizes = (4 * rows, rows, rows, 1)
    for tensor, size in zip(node.outputs, sizes, strict=True):
        undefined_unless(
            tensor.size >= size,
            f"it writes up to {size} values to {tensor.name!r}, {tensor}. TFLM does not resize outputs, "
            "so store their shapes in the model",
        )
    turns = min(rows, boxes) if rows > 1 or not is_regular else boxes
    work = _WORK_PER_OVERLAP * turns * boxes * (params.num_classes if is_regular else 1)
    fills_outputs = is_regular and tuple(each.size for each in node.outputs) == sizes
    return node.call(
        detection_postprocess, params, encodings, scores, anchors,
        work=work, passes=_PASSES_PER_DETECTION * turns, leaves_unwritten=not fills_outputs,
    )  # fmt: skip
