"""A proof must never be false: it is held against brute force, and against what the real runtimes gave."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import micro_rt
from micro_kernels.primitives import requantize
from micro_kernels.primitives.clamp import Clamp
from micro_rt.diagnosis.fingerprints import CPU_PROPERTIES
from micro_rt.diagnosis.proof import Ground, group_targets, prove
from micro_rt.diagnosis.proof.thresholds import stages_agree
from micro_rt.diagnosis.target_programs import TargetPrograms
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.targets.names import parse_target, targets_around
from tests.support.bits import assert_same_bits
from tests.support.commands import cli
from tests.support.paths import GOLDEN
from tests.support.recordings import RECORDINGS

ALL_PAIRS = np.stack(np.meshgrid(*2 * [np.arange(-128, 128, dtype=np.int8)]), -1).reshape(-1, 2)
BUILDS = ("tflm", "tflm+single-rounding", "tflm+float32-scales", "tflm-2023.10", "litert-ref", "onert-micro")
DIGITS = GOLDEN / "models" / "digits_int8.tflite"


def proof_of(model, first, second):
    return prove(program_for(model, first), program_for(model, second))


def dense(weights, bias, scale, activation="NONE", zero_point=0, x=None, y=None):
    channels, depth = np.shape(weights)
    x = x or tensor("int8", (1, depth), 1.0, zero_point)
    operands = [x, constant("int8", weights, scale), constant("int32", bias, scale)]
    y = y or tensor("int8", (1, channels), 1.0, zero_point)
    return layer("FULLY_CONNECTED", operands, y, fused_activation_function=activation)


def verdicts(model, inputs):
    """For each pair of builds, the ground of its proof and whether the outputs are in fact equal."""
    programs = [program for name in BUILDS if not (program := program_for(model, name)).failures]
    outputs = {program: execute(program, inputs, engine="reference").outputs[0] for program in programs}
    for first, second in combinations(programs, 2):
        proof = prove(first, second)
        yield next(iter(proof.grounds.values())) if proof else None, np.array_equal(outputs[first], outputs[second])


def test_thresholds_against_every_input_of_small_layers():
    random, seen = np.random.default_rng(1), Counter()
    for _ in range(12):
        scales = 2.0 ** random.uniform(-12, 1, random.choice([1, 2]))
        weights, bias = random.integers(-9, 10, (2, 2)), random.integers(-300, 300, 2)
        model = build(dense(weights, bias, scales, random.choice(["NONE", "RELU"]), random.integers(-128, 128)))
        seen.update(verdicts(model, [ALL_PAIRS[:, None]]))
    assert not any(ground and not is_equal for ground, is_equal in seen)
    assert min(seen[Ground.THRESHOLDS, True], seen[None, False]) > 10


@pytest.mark.parametrize("scales", [(), (2,)])
def test_stages_agree_just_where_no_sum_tells_them_apart(scales):
    random, seen = np.random.default_rng(2), Counter()
    roundings = (
        requantize.DOUBLE_ROUNDING,
        requantize.SINGLE_ROUNDING,
        requantize.FLOAT64_ROUNDING,
        requantize.WIDE_ROUNDING,
    )
    for _ in range(400):
        real, clamp = 2.0 ** random.uniform(-10, 2, scales), Clamp(int(random.choice([-128, 0])), 127)
        first, second = (
            requantize.OutputStage(requantize.quantize_multiplier(each, roundings[random.integers(4)]), 0, clamp)
            for each in (real, real * (1 + random.choice([0, 1e-7, 1e-4], scales)))
        )
        sums = random.integers(-3000, 1000, 2) + np.arange(random.integers(1, 4000))[:, None]
        is_equal = np.array_equal(first(sums), second(sums))
        assert stages_agree(first, second, sums[0], sums[-1]) == is_equal
        seen[is_equal] += 1
    assert min(seen[True], seen[False]) > 100


def test_one_sum_in_the_whole_range_stops_a_proof():
    """With a multiplier of 1/512, rounding twice takes -256 to -1 and rounding once to 0. Nothing else is at a tie."""
    builds = "tflm", "tflm+single-rounding"
    assert not proof_of(build(dense([[1]], [-128], 2**-9)), *builds)
    assert proof_of(build(dense([[1]], [-127], 2**-9)), *builds)


def test_a_sum_that_wraps_is_not_taken_for_monotone():
    assert not proof_of(build(dense([[1]], [2**31 - 100], 2**-9)), "tflm", "tflm+single-rounding")


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "LEAKY_RELU", "RELU", "QUANTIZE"])
def test_enumeration_against_every_input(name):
    random, seen = np.random.default_rng(3), Counter()
    inputs = [ALL_PAIRS[:, at].reshape(-1, 2, 128) for at in range(2 if name in ("ADD", "SUB", "MUL") else 1)]
    for _ in range(5):
        *xs, y = (tensor("int8", (2, 128), random.uniform(0.02, 0.1), random.integers(-9, 9)) for _ in (*inputs, 0))
        seen.update(verdicts(build(layer(name, xs, y, **({"alpha": 0.3} if name == "LEAKY_RELU" else {}))), inputs))
    assert not any(ground and not is_equal for ground, is_equal in seen)
    assert seen[Ground.ENUMERATION, True] or seen[None, False]
    assert not seen[None, True]


def check_groups(case):
    """Returns the number of recordings that were compared with another."""
    compared = 0
    for first, *others in group_targets(TargetPrograms(case.model()), map(parse_target, case.verdicts)).groups:
        for target in (first, *others):
            assert case.verdicts[target.name] != "undefined", (case, target)
        for other in others:
            assert_same_bits(case.arrays(other.name), case.arrays(first.name))
            compared += 1
    return compared


def test_targets_that_are_proved_the_same_were_recorded_the_same():
    assert sum(map(check_groups, list(RECORDINGS.values())[::29])) > 200


@pytest.mark.parametrize(("kernel", "properties"), CPU_PROPERTIES.items())
def test_kernels_ask_no_more_of_the_cpu_than_is_listed(kernel, properties):
    class Only:
        def __getattr__(self, name):
            assert {"multiply_add": "contracts", "to_int": "casts"}.get(name, name) in properties
            return getattr(program.target.cpu, name)

    names = {"quantize": "quantize", "cast": "cast", "float_weighted": "conv_2d", "apply_function": ("exp", "round")}
    prefix, met = names.get(kernel.__name__, "softmax"), 0
    for case in (each for each in RECORDINGS.values() if each.name.startswith(prefix)):
        program = program_for(case.model(), "tflm") if case.verdicts.get("tflm") == "exact" else None
        if program and (steps := [step for step in program.steps if step.call.kernel is kernel]):
            calls = {step: replace(step.call, kernel=lambda *arrays: kernel(*arrays, cpu=Only())) for step in steps}
            execute(program.with_calls(calls), case.arrays("input"), engine="reference")
            met += 1
    assert met


def softmax(length):
    return build(
        layer("SOFTMAX", [tensor("int8", (1, length), 0.1)], tensor("int8", (1, length), 1 / 256, -128), beta=1.0)
    )


def test_the_cpu_counts_only_where_a_kernel_asks_for_it():
    floats = [tensor("float32", (1, 4)), constant("float32", np.ones((2, 4))), None]
    sums = build(layer("FULLY_CONNECTED", floats, tensor("float32", (1, 2))))
    assert proof_of(sums, "tflm", "tflm@cortex-m4+no-fma")
    assert not proof_of(sums, "tflm", "tflm@cortex-m4")
    quantize = build(layer("QUANTIZE", floats[:1], tensor("int8", (1, 4), 0.1)))
    assert proof_of(quantize, "tflm@cortex-m3", "tflm@cortex-m4")
    assert "CPU" in proof_of(quantize, "tflm", "tflm@cortex-m3").obstacles[0].reason
    assert proof_of(softmax(511), "tflm", "cmsis-nn@cortex-m4")
    assert not proof_of(softmax(512), "cmsis-nn", "cmsis-nn@cortex-m4")


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (softmax(512), "tflm"),
        (softmax(4096), "cmsis-nn"),
        (build(layer("GATHER", [constant("float32", [1, 2]), tensor("int32", (1,))], tensor("float32", (1,)))), "tflm"),
        (build(layer("FLOOR_DIV", 2 * [tensor("int32", (1,))], tensor("int32", (1,)))), "litert-ref"),
        (micro_rt.load(GOLDEN / "hazards" / "esp-rounding-overflow.tflite"), "esp-nn+skip-nudge"),
    ],
)
def test_inputs_without_a_result_stop_a_proof_even_between_equal_kernels(model, target):
    (obstacle,) = proof_of(model, target, target).obstacles
    assert "no defined result" in obstacle.reason


def test_a_branch_counts_whether_or_not_a_vector_takes_it():
    def branch(bias):
        return subgraph(dense([[1]], [bias], 2**-9))

    def choice(*branches):
        x, y = (tensor("int8", (1, 1), 1.0) for _ in range(2))
        return link(
            subgraph(layer("IF", [tensor("bool", (1,)), x], y, then_subgraph_index=1, else_subgraph_index=2)), *branches
        )

    assert proof_of(choice(branch(0), branch(1)), "tflm", "tflm+single-rounding")
    (obstacle,) = proof_of(choice(branch(0), branch(-128)), "tflm", "tflm+single-rounding").obstacles
    assert obstacle.node.subgraph_index == 2


def test_state_that_one_target_forgets_stops_a_proof():
    model = next(each for each in RECORDINGS.values() if each.name.startswith("svdf_float32")).model()
    assert proof_of(model, "tflm", "tflm-2025.10")
    kept = program_for(model, "tflm")
    (step,) = kept.steps
    operands = [
        replace(each, role=each.role.FRESH_STATE) if each.role.name == "STATE" else each for each in step.call.operands
    ]
    assert not prove(kept, kept.with_calls({step: replace(step.call, operands=tuple(operands))}))


@pytest.mark.parametrize("name", ["digits_float32", "digits_per_channel_int8"])
def test_groups_are_what_pairs_of_targets_prove(name):
    model = micro_rt.load(GOLDEN / "models" / f"{name}.tflite")
    found = group_targets(TargetPrograms(model), targets_around(parse_target("cmsis-nn@cortex-m4")))
    for first, *others in found.groups:
        assert all(proof_of(model, first.name, other.name) for other in others)
    assert not any(proof_of(model, one[0].name, other[0].name) for one, other in combinations(found.groups[:6], 2))
    assert all(program_for(model, each.name).failures for each in found.failing)


def test_a_layer_that_is_judged_once_is_still_grouped_by_what_its_kernel_asks_of_the_cpu():
    targets = map(parse_target, ("cmsis-nn", "cmsis-nn@cortex-m4", "cmsis-nn@cortex-m55"))
    assert list(map(len, group_targets(TargetPrograms(softmax(512)), targets).groups)) == [1, 2]


def test_diff_says_what_a_proof_rests_on_or_what_stops_it():
    proved = cli("diff", DIGITS, "--target", "tflm", "--target", "cmsis-nn@cortex-m4", "--json").json
    assert proved["proved"]
    assert [each["ground"] for each in proved["proof"]["layers"]] == [*4 * ["kernel"], "thresholds", "kernel"]
    floats = GOLDEN / "models" / "digits_float32.tflite"
    unproved = cli(
        "diff", floats, "--target", "tflm@cortex-m3", "--target", "tflm@cortex-m0plus", "--count", 4, "--json"
    ).json
    assert (unproved["match"], unproved["proved"]) == (True, False)
    assert [each["operator"] for each in unproved["proof"]["obstacles"]] == ["SOFTMAX"]


def test_check_groups_the_targets_that_fit(tmp_path):
    recorded = RECORDINGS["models/digits_per_channel_int8"]
    np.save(tmp_path / "x.npy", recorded.arrays("input")[0])
    recorded.arrays("tflm")[0].tofile(tmp_path / "board.bin")
    model = recorded.folder / recorded.model_file
    flags = model, "--target", "onert-micro", "--input", tmp_path / "x.npy", "--dump", tmp_path / "board.bin"
    found = next(
        each for each in cli("check", *flags, "--json", expect=1).json["explanations"] if "tflm" in each["targets"]
    )
    assert sorted(name for group in found["groups"] for name in group) == sorted(found["targets"])
    assert len(found["groups"]) < 4 < 100 < len(found["targets"])


def test_inspect_groups_the_targets():
    own, *others = cli("inspect", DIGITS, "--json").json["other_targets"]["groups"]
    assert {"tflm", "tflm-2023.02", "cmsis-nn@cortex-m55", "tflm+float32-scales"} <= set(own)
    assert ["tflm+single-rounding"] in others
