"""Each cause, found from what a real runtime output when the mistake was really made."""

import numpy as np
import pytest

import micro_rt
from micro_rt.diagnosis import causes
from micro_rt.model.builder import build, layer, link, subgraph, tensor
from micro_rt.targets.names import parse_target
from tests.support.bits import assert_same_bits
from tests.support.boards import checked, codes, dense, dense_chain, log_of, write_bundle
from tests.support.commands import cli
from tests.support.mistakes import invoke, offer_targets, tflm
from tests.support.paths import MODELS
from tests.support.recordings import RECORDINGS

IMAGES = codes(7, 4, 1, 4, 5, 3)
IMAGE = IMAGES[2]


@pytest.fixture(autouse=True)
def _few_targets(monkeypatch):
    offer_targets(monkeypatch)


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    model = dense_chain(IMAGE.shape, [32, 24, 12])
    return model, write_bundle(tmp_path_factory.mktemp("camera"), model, [IMAGES])


@pytest.mark.parametrize(
    ("name", "board"),
    [
        ("one_weight", "litert-ref"),
        ("one_weight", "cmsis-nn@cortex-m4+single-rounding"),
        ("digits_float32", "cmsis-nn@cortex-m4"),
        ("digits_per_channel_int8", "onert-micro"),
    ],
)
def test_a_recorded_target_is_listed_if_and_only_if_it_gave_the_dump(name, board, tmp_path, monkeypatch):
    recorded = RECORDINGS[f"models/{name}"]
    offer_targets(monkeypatch, *recorded.verdicts)
    outputs = {target: recorded.arrays(target)[0] for target in recorded.verdicts}
    vector = next(at for at, row in enumerate(outputs[board]) if row.tobytes() != outputs["tflm"][at].tobytes())
    dump = outputs[board][vector].tobytes()
    (tmp_path / "out.bin").write_bytes(dump)
    bundle = write_bundle(tmp_path, recorded.model(), recorded.arrays("input"))
    report = cli("check", bundle, "--dump", tmp_path / "out.bin", "--vector", vector, "--json", expect=1).json
    same = {parse_target(target).name for target, rows in outputs.items() if rows[vector].tobytes() == dump}
    assert set(report["causes"]) & {parse_target(target).name for target in outputs} == same
    assert ("first-channel-scale" in report["causes"]) == (board == "onert-micro")
    assert not report["match"]


def test_a_match_has_no_causes(camera):
    model, bundle = camera
    report = checked(bundle, invoke(tflm(model), IMAGES[0]), expect=0)
    assert (report["match"], report["causes"], report["first_layer"]) == (True, [], None)


@pytest.mark.parametrize(
    ("cause", "written"),
    [
        ("uint8-as-int8", (IMAGE.astype(int) + 128).astype(np.uint8).view(np.int8)),
        ("zero-input", np.zeros_like(IMAGE)),
        ("zero-input", np.full_like(IMAGE, 3)),
        ("nchw-layout", IMAGE.transpose(0, 3, 1, 2)),
        ("nchw-layout", IMAGE.reshape(1, 3, 4, 5).transpose(0, 2, 3, 1)),
        ("transposed", IMAGE.transpose(0, 2, 1, 3)),
        ("bgr-order", IMAGE[..., ::-1]),
        ("input-not-quantized", ((IMAGE - 3.0) * 0.75).astype(np.int8)),
        ("input-zero-point-ignored", IMAGE - np.int8(3)),
        ("short-copy", np.pad(IMAGE.ravel()[:4], (0, IMAGE.size - 4))),
        ("other-vector", IMAGES[0]),
    ],
)
def test_a_wrong_input(camera, cause, written):
    model, bundle = camera
    report = checked(bundle, invoke(tflm(model), written.reshape(IMAGE.shape)), "--vector", 2)
    assert report["causes"][0] == cause
    assert set(report["causes"][1:]) <= {"input-zero-point-dropped", "input-scale", "input-not-rewritten"}
    assert report["doubts"] == []


def test_a_second_invoke_runs_on_what_the_arena_holds(camera):
    model, bundle = camera
    interpreter = tflm(model)
    invoke(interpreter, IMAGE)
    again = invoke(interpreter)
    assert checked(bundle, again, "--vector", 2)["causes"] == ["input-not-rewritten"]
    assert checked(bundle, again, "--vector", 3)["causes"] == ["input-not-rewritten"]


def test_dequantized_values_are_compared_as_printed(camera):
    model, bundle = camera

    def printed(x):
        return " ".join(f"{(int(code) - 3) * 6.0:.2f}" for code in invoke(tflm(model), x).flat)

    assert checked(bundle, printed(IMAGES[0]), expect=0)["match"]
    assert checked(bundle, printed(IMAGES[0, ..., ::-1]))["causes"] == ["bgr-order"]


def test_the_previous_result_has_three_readings(camera):
    model, bundle = camera
    report = checked(bundle, invoke(tflm(model), IMAGES[1]), "--vector", 2)
    assert report["causes"] == ["other-vector", "input-not-rewritten", "stale-output"]
    assert len(report["explanations"]) == 1


def test_mistakes_in_reading_a_tensor(camera):
    model, bundle = camera
    interpreter = tflm(model)
    interpreter.set_input(IMAGES[0], 0)
    assert "output-not-written" in checked(bundle, interpreter.get_output(0))["causes"]
    assert checked(bundle, invoke(interpreter).astype(int) + 128)["causes"] == ["uint8-as-int8"]


def test_a_tensor_that_is_read_after_the_run(camera):
    """The wheel does not show its arena. That a second run equals one on ``left`` proves that it holds this."""
    model, bundle = camera
    interpreter, left = tflm(model), IMAGES[0].flatten()
    left[:24] = invoke(tflm(dense_chain(IMAGE.shape, [32, 24])), IMAGES[0])
    left[32:44] = invoke(interpreter, IMAGES[0])
    assert_same_bits(invoke(interpreter), invoke(tflm(model), left.reshape(IMAGE.shape)))
    late = checked(bundle, f"input: {left.tolist()}", "--tensor", 0)
    assert late["causes"] == ["input-not-rewritten", "tensor-overwritten"]
    assert late["first_layer"]["layer"] is None


def test_several_inputs_and_outputs(tmp_path):
    a, b, less, more = (tensor("float32", (1, 6)) for _ in range(4))
    model = link(subgraph(layer("SUB", [a, b], less), layer("ADD", [a, b], more), outputs=[less, more]))
    x, y = (codes(seed, 1, 1, 6).astype(np.float32) / 7 for seed in (1, 2))
    bundle, interpreter = write_bundle(tmp_path, model, [x, y]), tflm(model)

    def check(first, second, expect=1):
        for name, array in (("a.bin", first), ("b.bin", second)):
            array.tofile(tmp_path / name)
        return cli("check", bundle, "--dump", tmp_path / "a.bin", tmp_path / "b.bin", "--json", expect=expect).json

    right = invoke(interpreter, x[0], y[0]), interpreter.get_output(1)
    assert check(*right, expect=0)["match"]
    assert check(*right[::-1])["causes"] == ["outputs-reordered", "other-tensor"]
    assert check(*(each.byteswap() for each in right))["causes"] == ["byte-order"]
    assert check(invoke(interpreter, y[0], x[0]), interpreter.get_output(1))["causes"] == ["inputs-swapped"]
    assert checked(bundle, " ".join(f"{each:.3f}" for each in right[1].flat), "--output", 1, expect=0)["match"]
    assert "--output I" in checked(bundle, right[1], expect=2)["error"]["message"]


def test_state_that_is_kept_or_lost(tmp_path):
    model, frames = micro_rt.load(MODELS / "streaming_int8.tflite"), codes(3, 5, 1, 1, 8)
    bundle, interpreter = write_bundle(tmp_path, model, [frames]), tflm(model)
    first, second = ([invoke(interpreter, frame) for frame in frames] for _ in range(2))
    assert checked(bundle, first[3], "--vector", 3, expect=0)["match"]
    assert checked(bundle, second[1], "--vector", 1)["causes"] == ["state-not-reset"]
    assert checked(bundle, invoke(tflm(model), frames[3]), "--vector", 3)["causes"] == ["state-lost"]


def test_random_bytes_have_no_cause(camera):
    for seed in range(100, 103):
        assert checked(camera[1], codes(seed, 12))["causes"] == []
    text = cli("check", camera[1], "--dump", log_of(camera[1], codes(103, 12)), expect=1).out
    assert "No cause found" in text
    assert "golden --layers" in text


def test_a_saturated_dump_is_weak_evidence(tmp_path):
    model = build(dense(tensor("int8", (1, 4), 1.0), [[127] * 4, [-127] * 4], tensor("int8", (1, 2), 0.01)))
    x = np.full((1, 1, 4), 50, np.int8)
    report = checked(write_bundle(tmp_path, model, [x]), invoke(tflm(model), x[0] ^ np.int8(-128)))
    assert "uint8-as-int8" in report["causes"]
    assert "many inputs" in report["doubts"][0]


def test_a_search_that_the_budget_ends_says_so(camera, monkeypatch):
    monkeypatch.setattr(causes.trial, "_BUDGET", 0)
    assert "kernel faults in single layers" in checked(camera[1], codes(100, 12))["unfinished"]
