"""Every hazard with each target that has it, and the inputs on which its example runs."""

import numpy as np
import pytest

from docs.catalogue import hazard_catalogue
from micro_rt.model.builder import build, layer, tensor
from tests.support.hazard_examples import cmsis_nn, compression, esp_nn, history, onert_micro, tflm

EXAMPLES = onert_micro.EXAMPLES | tflm.EXAMPLES | history.EXAMPLES | cmsis_nn.EXAMPLES | esp_nn.EXAMPLES
EXAMPLES |= compression.EXAMPLES
HAZARDS_BY_TARGET = [
    pytest.param(hazard, target, id=f"{hazard.id}-on-{target}")
    for hazard, scope in hazard_catalogue().items()
    for target in scope.targets
]


def example(hazard, target):
    """The model and its inputs."""
    model = EXAMPLES[hazard.id].build()
    if (hazard.id, target) == ("tflm-div-shift", "tflite-2.14-ref"):  # It divides only uint8, and TFLM only int8.
        a, b, y = (tensor("uint8", (1,), 1.0) for _ in range(3))
        model = build(layer("DIV", [a, b], y))
    return model, _inputs(hazard, model)


def _inputs(hazard, model):
    """One vector twice, so that state shows. Unless the example names its values, they cycle: 9, 5, 8, 4, 7, 3, 6."""
    given = EXAMPLES[hazard.id].inputs or [
        np.resize(np.roll([9, 5, 8, 4, 7, 3, 6], -position), tensor.shape)
        for position, tensor in enumerate(model.inputs)
    ]
    return [
        np.broadcast_to(np.asarray(values).astype(tensor.dtype), (2, *tensor.shape))
        for values, tensor in zip(given, model.inputs, strict=True)
    ]
