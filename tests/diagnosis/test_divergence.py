"""``micro-rt diff``, against recordings and plain arithmetic."""

import numpy as np
import pytest

from micro_rt.model.builder import build, layer, tensor
from tests.support.boards import codes, dense
from tests.support.commands import cli, saved
from tests.support.paths import MODELS
from tests.support.recordings import RECORDINGS

ONE_WEIGHT = MODELS / "one_weight.tflite"


def diff(model, first, second, *flags, expect=1):
    return cli("diff", model, "--target", first, "--target", second, *flags, "--json", expect=expect).json


def twice(x):
    """x / 4, rounded as gemmlowp does."""
    half = (x + 1) // 2
    return np.sign(half) * ((np.abs(half) + 1) // 2)


def once(x):
    return (x + 2) // 4


def test_a_layers_own_error_is_apart_from_what_it_inherits(tmp_path):
    x, a, b, c = (tensor("int8", (256, 1), scale) for scale in (1.0, 4.0, 4.0, 16.0))
    model = saved(build(dense(x, [[1]], a, 1.0), dense(a, [[1]], b, 1.0), dense(b, [[1]], c, 1.0)), tmp_path)
    every = np.arange(-128, 128)
    np.save(tmp_path / "x.npy", every.astype(np.int8).reshape(x.shape))
    report = diff(model, "tflm", "tflm+single-rounding", "--input", tmp_path / "x.npy")
    first, second = twice(every), once(every)
    wanted = [
        (first != second, False, first != second),
        (False, first != second, first != second),
        (twice(first) != once(first), once(first) != once(second), twice(first) != once(second)),
    ]
    kinds = "own", "inherited", "total"
    found = [[(each[kind] or {}).get("differing_elements", 0) for kind in kinds] for each in report["layers"]]
    assert found == [list(map(np.count_nonzero, row)) for row in wanted]
    assert (report["tried"], report["first_layer"]["layer"]) == (1, 0)


@pytest.mark.parametrize("name", ["found.npz", "found.npy"])
def test_the_saved_input_tells_the_targets_apart(name, tmp_path):
    x = np.array(diff(ONE_WEIGHT, "tflm", "tflm+single-rounding", "-o", tmp_path / name)["input"][0])
    assert (twice(x) != once(x)).any()
    for target, rounded in (("tflm", twice), ("tflm+single-rounding", once)):
        report = cli("run", ONE_WEIGHT, "--target", target, "--input", tmp_path / name, "--json").json
        assert report["outputs"][0]["raw"] == rounded(x).tolist()


def test_with_state_the_input_is_a_sequence(tmp_path):
    recorded = RECORDINGS["probes/lstm_state"]
    np.save(tmp_path / "x.npy", recorded.arrays("input")[0])
    model, targets = recorded.folder / recorded.model_file, ("onert-micro", "tflm")
    report = diff(model, *targets, "--input", tmp_path / "x.npy", "-o", tmp_path / "found.npz")
    first, second = (recorded.arrays(target)[0] for target in targets)
    differing = [at for at in range(len(first)) if first[at].tobytes() != second[at].tobytes()]
    assert report["differing_vectors"] == differing
    assert report["first_layer"]["own"]["differing_elements"] > 0
    with np.load(tmp_path / "found.npz") as arrays:
        assert arrays["input/0"].tobytes() == recorded.arrays("input")[0][: differing[0] + 1].tobytes()


def test_finding_nothing_is_no_proof(tmp_path):
    flags = "--target", "tflm@cortex-m3", "--target", "tflm@cortex-m0plus", "--count", 40, "-o", tmp_path / "found.npz"
    text = cli("diff", MODELS / "digits_float32.tflite", *flags).out
    assert "equal on 40 vectors" in text
    assert "no proof" in text
    assert "A proof stops at layer 5 (SOFTMAX)" in text
    assert not (tmp_path / "found.npz").exists()


def test_vectors_without_a_result_are_counted(tmp_path):
    x = tensor("int32", (1,))
    model = saved(build(layer("DIV", [x, tensor("int32", (1,))], tensor("int32", (1,)))), tmp_path)
    np.savez(tmp_path / "x.npz", np.int32([[7], [7], [7]]), np.int32([[2], [0], [-2]]))
    report = diff(model, "tflm", "litert-ref", "--input", tmp_path / "x.npz", "--count", 3, expect=0)
    assert (report["tried"], report["skipped"]) == (3, 1)


def test_a_refusal_is_reported_beside_the_other_verdict():
    message = diff(MODELS / "streaming_int8.tflite", "tflm", "onert-micro", expect=3)["error"]["message"]
    assert "tflm runs the model" in message
    assert "onert-micro refuses layer 0 (CALL_ONCE)" in message


def test_unusable_flags(tmp_path):
    assert "--target twice" in cli("diff", ONE_WEIGHT, "--target", "tflm", expect=2).err
    assert ".npz" in diff(ONE_WEIGHT, "tflm", "litert-ref", "-o", tmp_path / "x.txt", expect=2)["error"]["message"]
    np.save(mine := tmp_path / "x.npy", np.ones((6, 1), np.int8))
    assert (
        "overwrite" in diff(ONE_WEIGHT, "tflm", "litert-ref", "--input", mine, "-o", mine, expect=2)["error"]["message"]
    )


def test_aimed_vectors_find_a_difference_that_seeded_ones_miss(tmp_path):
    weights = codes(1, 1, 64)
    x, y = tensor("int8", (1, 64), 1.0), tensor("int8", (1, 1), 1.0)
    model = saved(build(dense(x, weights, y, 2**-14)), tmp_path)
    diff(model, "tflm", "tflm+single-rounding", "--count", 63, expect=0)
    report = diff(model, "tflm", "tflm+single-rounding", "--count", 64)
    total = int(np.ravel(report["input"][0]) @ weights[0].astype(int))
    assert (report["tried"], report["first_difference"]["actual"]) == (64, (total + 2**13) >> 14)
