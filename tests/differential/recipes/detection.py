"""Random TFLite_Detection_PostProcess layers, with ties and special floats. Some have a wrong option or tensor."""

from dataclasses import replace

import numpy as np

from micro_rt.model.builder import constant, layer, link, subgraph, tensor
from tests.support.random_models import SPECIAL_FLOATS, VECTORS, Case

WRONG_OPTIONS = (
    ("nms_iou_threshold", 0.0), ("nms_iou_threshold", 1.5), ("detections_per_class", 0), ("num_classes", 9),
    ("max_classes_per_detection", 0), ("num_classes", 2.5), ("y_scale", 0), ("h_scale", -3), ("use_regular_nms", 2),
)  # fmt: skip


def options(dice, classes):
    chosen = {
        "num_classes": classes,
        "max_detections": dice.integer(1, 12),
        "max_classes_per_detection": 1 if classes > 1 else dice.integer(1, 3),
        "nms_score_threshold": dice.pick(0, 0.25, 0.5, dice.rng.random(), -np.inf),
        "nms_iou_threshold": dice.pick(0.5, 1, dice.rng.uniform(0.01, 1)),
        **{f"{each}_scale": dice.pick(5, 10.0, dice.rng.uniform(4, 12)) for each in "yxhw"},
        **dice.pick({}, {"use_regular_nms": False}, {"use_regular_nms": True}, {"use_regular_nms": True}),
        **dice.pick({}, {"detections_per_class": dice.integer(1, 5)}),
    }
    return chosen | dict([dice.pick(*WRONG_OPTIONS)] * dice.rarely())


def up_to_the_count(columns, count):
    """The layers that put -1 in the rows without a detection."""
    layers = []
    for column in columns:
        numbers = np.arange(column.shape[1]).reshape(column.shape[:2] + (1,) * (column.rank - 2))
        is_found = tensor("bool", numbers.shape)
        layers += [
            layer("LESS", [constant("float32", numbers), count], is_found),
            layer("SELECT_V2", [is_found, column, constant("float32", -1)], tensor("float32", column.shape)),
        ]
    return layers


def values(dice, x):
    """On a coarse grid or not, and at times with special floats in the last vector."""
    array = dice.rng.normal(0.4, 0.4, (VECTORS, *x.shape))
    array = np.round(array * 4) / 4 if dice.flip() else array
    if x.type == "float32" and dice.flip():
        specials = dice.rng.choice(dice.pick(SPECIAL_FLOATS, [np.nan, -0.0]), x.shape)
        array[-1] = np.where(dice.rng.random(x.shape) < 0.15, specials, array[-1])
    return array.astype(x.dtype)


def detection(dice):
    boxes, classes = dice.pick(2, 3, 7, 25, 60), dice.integer(1, 4)
    chosen = options(dice, classes)
    anchors = np.hstack([dice.rng.integers(0, 4, (boxes, 2)) / 4, dice.rng.integers(1, 5, (boxes, 2)) / 4])
    inputs = [
        tensor("float32", (1, boxes, dice.pick(4, 4, 6))),
        tensor("float32", (1, boxes, classes + dice.flip())),
        constant("float32", anchors * dice.pick(1, dice.rng.uniform(0.5, 1, anchors.shape))),
    ]
    if dice.rarely():
        x = inputs[position := dice.integer(0, 1)]
        shapes = (x.shape[1:], (2, *x.shape[1:]), (1, boxes, 3), (1, boxes - 1, x.shape[2]))
        inputs[position] = replace(x, **dice.pick({"type": "int8"}, *({"shape": each} for each in shapes)))
    rows = chosen["max_detections"]
    *columns, count = (tensor("float32", shape) for shape in ((1, rows, 4), (1, rows), (1, rows), (1,)))
    masking = [] if chosen.get("use_regular_nms") else up_to_the_count(columns, count)
    outputs = [each.outputs[0] for each in masking[1::2]] or columns
    detecting = layer("TFLite_Detection_PostProcess", inputs, [*columns, count], **chosen)
    model = link(subgraph(detecting, *masking, outputs=[*outputs, count]))
    return Case(model, [values(dice, each) for each in model.inputs])


RECIPES = {"TFLite_Detection_PostProcess": detection}
