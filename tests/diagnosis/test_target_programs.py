"""Layers that are shared between targets give what each target gives by itself."""

import numpy as np
import pytest

from micro_rt.diagnosis.runner import Runner
from micro_rt.diagnosis.target_programs import TargetPrograms
from micro_rt.model.builder import build, layer, tensor
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import prepare
from micro_rt.targets.names import parse_target, target_names
from tests.support.boards import codes, dense, dense_chain

X, LOGITS = tensor("int8", (1, 6), 0.45, 3), tensor("int8", (1, 5), 0.9, -7)
CLASSIFIER = build(
    dense(X, codes(0, 5, 6), LOGITS, 2**-4), layer("SOFTMAX", [LOGITS], tensor("int8", (1, 5), 1 / 256, -128), beta=0.1)
)
EXPONENTIAL = build(layer("LOGISTIC", [tensor("float32", (1, 400))], tensor("float32", (1, 400))))


@pytest.mark.parametrize(
    ("model", "x"), [(CLASSIFIER, codes(1, 400, 1, 6) // 4), (EXPONENTIAL, codes(1, 9, 1, 400) / np.float32(23))]
)
def test_a_shared_program_computes_what_the_target_does(model, x):
    programs, runner, results = TargetPrograms(model), Runner(), set()
    for target in map(parse_target, list(target_names())[::5]):
        own, values = prepare(model, target), runner.run(programs.program(target), [x], np.arange(len(x)), ())
        alone = None if own.failures else execute(own, [x], engine="reference").outputs[0].tobytes()
        assert (values and values[model.main.outputs[0]].tobytes()) == alone, target
        results.add(alone)
    assert len(results) > 1


def test_a_layer_that_asks_the_cpu_nothing_is_configured_once_for_all_cpus():
    programs, runtime = TargetPrograms(dense_chain((1, 4), [3])), parse_target("tflm").runtime
    assert len({programs.program(parse_target(f"tflm@{cpu}")) for cpu in runtime.cpus}) == 1 < len(runtime.cpus)
