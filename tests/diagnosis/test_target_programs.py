"""Layers that are shared between targets give what each target gives by itself."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from micro_rt.bundles.layers import places_of
from micro_rt.diagnosis import target_programs
from micro_rt.diagnosis.causes import builds, search
from micro_rt.diagnosis.causes.case import Case
from micro_rt.diagnosis.evidence import Evidence, ShownValues
from micro_rt.diagnosis.runner import Runner
from micro_rt.diagnosis.target_programs import TargetPrograms
from micro_rt.jit.lowering import lower
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.operators.node import Node
from micro_rt.readers.dumps import Dump
from micro_rt.runtime.batch import execute
from micro_rt.runtime.machine import Machine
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


def test_a_float_layer_is_shared_by_cpus_that_differ_only_in_their_maths_library():
    x, y = tensor("float32", (1, 2)), tensor("float32", (1, 1))
    programs = TargetPrograms(build(layer("FULLY_CONNECTED", [x, constant("float32", [[1, 2]]), None], y)))
    m3, m0, m4, xtensa = (
        programs.program(parse_target(name))
        for name in ("tflm@cortex-m3", "tflm@cortex-m0plus", "tflm@cortex-m4", "tflm@esp32")
    )
    assert m3 is m0 is not m4
    assert (bool(m3.failures), bool(xtensa.failures)) == (False, True)


def test_a_shared_layer_can_be_generated():
    step = TargetPrograms(CLASSIFIER).program(parse_target("cmsis-nn@cortex-m4")).steps[0]
    assert lower(step.call) is not None


def test_a_trigger_that_computes_sets_cpus_apart():
    """onert-micro's L2_NORMALIZATION has a hazard at tiny norms, which a fused sum may decide differently."""
    programs = TargetPrograms(build(layer("L2_NORMALIZATION", [tensor("float32", (1, 4))], tensor("float32", (1, 4)))))
    steps = [programs.program(parse_target(f"onert-micro@{cpu}")).steps[0] for cpu in ("cortex-m3", "cortex-m4")]
    assert [step.node.cpu.contracts for step in steps] == [False, True]


def work_of_a_search(monkeypatch, targets):
    """What it takes to rule out all these targets for CLASSIFIER."""
    counts, program, x = Counter(), prepare(CLASSIFIER, parse_target("tflm")), codes(1, 1, 1, 6)
    place = places_of(CLASSIFIER)[-1]
    evidence = Evidence((ShownValues(place, np.array([0]), Dump(np.full((1, 5), 99, np.int8))),))
    case = Case(program, [x], evidence, {place.tensor.index: execute(program, [x]).outputs[0]})

    def counted(name, function):
        return lambda *arguments, **keywords: counts.update([name]) or function(*arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(builds, "target_names", lambda: targets)
        patch.setattr(builds, "parse_target", lambda target: target)
        for owner, name in (target_programs, "judge"), (Node, "call"), (Runner, "run"), (Machine, "run_step"):
            patch.setattr(owner, name, counted(name, getattr(owner, name)))
        found = search(case, ({"targets": builds.other_targets},))
    assert (found.tried, found.causes) == (len(targets), ())
    return counts


def test_the_work_of_a_search_follows_behaviours_and_not_names(monkeypatch):
    targets = list(map(parse_target, target_names()))
    renamed = [
        replace(each, runtime=replace(each.runtime, name="fork"), cpu=replace(each.cpu, name="chip"))
        for each in targets[::3]
    ]
    counts = work_of_a_search(monkeypatch, targets)
    assert work_of_a_search(monkeypatch, targets + renamed) == counts
    most = {"judge": 70, "call": 50, "run": 25, "run_step": 25}
    assert all(0 < counts[name] <= most[name] for name in most), counts
