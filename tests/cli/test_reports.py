"""`targets`, `inspect`, `run` and `validate`. The one-weight model's answers were measured on the real runtimes."""

import importlib.metadata

import numpy as np
import pytest
from circle_schema.v0_10 import circle
from flatbuffers import Builder

from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from tests.support.bits import assert_same_bits
from tests.support.commands import cli, saved
from tests.support.paths import MODELS, ROOT

ONE_WEIGHT, ITS_INPUT = MODELS / "one_weight.tflite", MODELS / "one_weight_input.npy"


def needs(distribution):
    return pytest.mark.skipif(
        not any(importlib.metadata.distributions(name=distribution)), reason=f"needs {distribution}"
    )


def test_targets_tell_verified_from_derived():
    verified = {each["name"]: each["verified"] for each in cli("targets", "--json").json["targets"]}
    assert verified["tflm"]
    assert not verified["onert-micro@cortex-m7+tizenrt-libm"]
    rows = {words[0]: words[1:] for line in cli("targets").out.splitlines() if (words := line.split())}
    assert rows["litert-ref"] == ["host"]
    assert rows["onert-micro"][:3] == ["host,", "cortex-m4", "cortex-m3,"]


def test_inspect_gives_kernel_data():
    report = cli("inspect", ONE_WEIGHT, "--json").json
    multiplier = report["layers"][0]["kernel_data"]["output_stage"]["multiplier"]
    assert (multiplier["mantissa"], multiplier["exponent"]) == (2**30, -1)
    assert (report["target"], report["operators"], report["runs"]) == ("tflm", ["FULLY_CONNECTED"], True)
    assert "mantissa=1073741824 exponent=-1" in cli("inspect", ONE_WEIGHT, "--kernel-data").out
    assert "mantissa" not in cli("inspect", ONE_WEIGHT).out


def test_inspect_begins_with_the_verdict_and_the_arena():
    """A real firmware runs this model in 896 bytes and no fewer, and then reports 736 as used."""
    model, target = MODELS.parent / "operators" / "assign_variable_float32_000.tflite", "cmsis-nn@cortex-m4"
    text = cli("inspect", model, "--target", target).out
    verdict, arena = text.partition("Verdict\n")[2].splitlines()[:2]
    assert text.index("Verdict") < text.index("resolver.AddAssignVariable();") < text.index("Layers")
    assert (f"{target} runs this model" in verdict, arena) == (True, "  Arena: 896 bytes, the least that works.")
    assert "the 736 of arena_used_bytes() are too few" in " ".join(text.split())
    assert "exact" not in text
    memory = cli("inspect", model, "--target", target, "--json").json["memory"]
    assert (memory["arena_bytes"], memory["arena_exact"]) == (896, True)
    assert "an estimate that errs upward" in cli("inspect", model, "--target", "tflm-2023.10").out
    assert cli("inspect", ONE_WEIGHT, "--target", "onert-micro", "--json").json["memory"]["arena_bytes"] is None


def test_inspect_lists_every_refusal_at_once(tmp_path):
    x, a, b, y = (tensor("float32", (2,)) for _ in range(4))
    model = saved(build(layer("SIGN", [x], a), layer("RELU", [a], b), layer("RFFT2D", [b], y)), tmp_path)
    refusals = cli("inspect", model, "--json", expect=3).json["refusals"]
    assert [(each["layer"], each["status"]) for each in refusals] == [(0, "UNSUPPORTED_OP"), (2, "UNSUPPORTED_OP")]
    assert cli("inspect", model, expect=3).out.count("tflm refuses") == 2
    assert cli("run", model, "--json", expect=3).json["error"]["status"] == "UNSUPPORTED_OP"
    cli("inspect", model, "--target", "litert-ref", expect=4)
    cli("golden", model, "-o", tmp_path / "bundle", "--target", "litert-ref", expect=4)
    assert not (tmp_path / "bundle").exists()


def test_hazards_are_listed_warned_of_and_recorded(tmp_path):
    arguments = (MODELS / "digits_per_channel_int8.tflite", "--target", "onert-micro")
    name = "fully-connected-per-channel-scales-ignored"
    assert f"[Q2] layer 4 (FULLY_CONNECTED): {name}" in cli("inspect", *arguments).out
    run = cli("run", *arguments, "--input", MODELS / "digits_samples.npy", "--json")
    assert "warning: [Q2]" in run.err
    assert ("Q2", name) in [(each["id"], each["name"]) for each in run.json["hazards"]]
    assert "warning: [Q2]" in cli("golden", *arguments, "-o", tmp_path, "--count", 1).err
    assert b'"id": "Q2"' in (tmp_path / "manifest.json").read_bytes()


def test_old_operator_codes_need_a_conversion_for_onert_micro(tmp_path):
    old, builder = circle.Model.ModelT.InitFromPackedBuf(ONE_WEIGHT.read_bytes()), Builder()
    old.operatorCodes[0].builtinCode = 0
    builder.Finish(old.Pack(builder), b"TFL3")
    path = tmp_path / "old.tflite"
    path.write_bytes(builder.Output())
    assert "Convert this .tflite to .circle" in cli("inspect", path, "--target", "onert-micro").out
    assert cli("inspect", path, "--json").json["conversion"] is None
    assert cli("inspect", ONE_WEIGHT, "--target", "onert-micro", "--json").json["conversion"] is None


def test_a_circle_file_runs_on_onert_micro_by_default(tmp_path):
    x, y = tensor("float32", (2,)), tensor("float32", (2,))
    model = saved(link(subgraph(layer("RELU", [x], y)), file_format="circle"), tmp_path, "model.circle")
    assert cli("golden", model, "-o", tmp_path / "b", "--json").json["target"] == "onert-micro"
    assert (tmp_path / "b" / "model.circle").read_bytes() == model.read_bytes()


@pytest.mark.parametrize(("target", "codes"), [("tflm", [1, 1, 2, 0, -1, -2]), ("litert-ref", [0, 1, 1, 0, -1, -2])])
def test_run_prints_and_saves(target, codes, tmp_path):
    out = cli("run", ONE_WEIGHT, "--input", ITS_INPUT, "--target", target, "-o", tmp_path / "out.npz").out
    assert f"Target: {target}" in out
    assert " ".join(map(str, codes)) in out
    assert " ".join(str(4.0 * code) for code in codes) in out
    with np.load(tmp_path / "out.npz") as archive:
        assert_same_bits(archive["output/0"], np.int8(codes).reshape(1, 6, 1))


def test_run_does_not_overwrite_what_it_reads(tmp_path):
    np.savez(path := tmp_path / "x.npz", np.load(ITS_INPUT))
    before = path.read_bytes()
    assert "would overwrite" in cli("run", ONE_WEIGHT, "--input", path, "-o", path, expect=2).err
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "flags",
    [
        ["--input", "data/set.npz:x"],
        ["--input", "0=data/set.npz"],
        ["--input", "0=data/set.npz:x"],
        ["--input", "data"],
        ["--input", "x.npy", "--labels", "0=data/set.npz:y"],
    ],
)
def test_an_input_is_not_overwritten_however_it_is_named(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    np.save("x.npy", x := np.ones((1, 6, 1), np.int8))
    np.savez("data/set.npz", x=x, y=[0])
    assert "would overwrite" in cli("run", ONE_WEIGHT, *flags, "-o", "data/set.npz", expect=2).err
    with np.load("data/set.npz") as kept:
        assert list(kept) == ["x", "y"]


@pytest.mark.parametrize(("kind", "target"), [("int8", "tflm"), ("uint8", "tflm"), ("int16", "onert-micro")])
def test_real_inputs_round_half_away(kind, target, tmp_path):
    x, y = tensor(kind, (4,), 1.0, 10), tensor(kind, (2, 2), 1.0, 10)
    model = saved(build(layer("RESHAPE", [x, constant("int32", [2, 2])], y)), tmp_path)
    np.save(tmp_path / "x.npy", np.float32([0.5, 1.5, 2.5, -0.5]))
    output = cli("run", model, "--input", tmp_path / "x.npy", "--target", target, "--json").json["outputs"][0]
    assert (output["raw"], output["dequantized"]) == ([[[11, 12], [13, 9]]], [[[1, 2], [3, -1]]])


def test_json_is_valid_with_nan_and_infinity(tmp_path):
    model = saved(build(layer("LOG", [tensor("float32", (3,))], tensor("float32", (3,)))), tmp_path)
    np.save(tmp_path / "x.npy", np.float32([-1, 0, 1]))
    output = cli("run", model, "--input", tmp_path / "x.npy", "--json").json["outputs"][0]
    assert (output["raw"], output["dequantized"]) == ([["NaN", "-Infinity", 0]], None)


@needs("tflite-micro")
def test_validate_matches_tflm_along_a_sequence():
    report = cli("validate", MODELS / "streaming_int8.tflite", "--oracle", "tflm", "--count", 40, "--json").json
    assert (report["match"], report["count"], report["first_layer"]) == (True, 40, None)


@needs("ai-edge-litert")
def test_validate_names_the_first_layer_that_differs(tmp_path):
    x, flat, y = tensor("int8", (6,), 1.0), tensor("int8", (6, 1), 1.0), tensor("int8", (6, 1), 4.0)
    weight, bias = constant("int8", [[1]], 1.0), constant("int32", [0], 1.0)
    layers = layer("RESHAPE", [x, constant("int32", [6, 1])], flat), layer("FULLY_CONNECTED", [flat, weight, bias], y)
    arguments = ("validate", saved(build(*layers), tmp_path), "--oracle", "litert-ref", "--input", ITS_INPUT)
    assert "Target: litert-ref" in cli(*arguments).out
    assert "First layer that differs: layer 1 (FULLY_CONNECTED)" in cli(*arguments, "--target", "tflm", expect=1).out
    report = cli(*arguments, "--target", "tflm", "--count", 1, "--json", expect=1).json
    assert (report["differing_vectors"], report["largest_step"]) == ([0], 1)
    assert [each["differing_elements"] for each in report["layers"]] == [0, 2]


@pytest.mark.parametrize("name", ["inner", "last"])
def test_the_cure_for_a_per_channel_dense_layer_is_given_once(name, tmp_path):
    model = ROOT / "golden" / "probes" / f"fc_int8_per_channel_{name}.tflite"
    flags = "--target", "onert-micro", "--effort", 0, "-o", tmp_path
    assert cli("golden", model, *flags, expect=3 if name == "last" else 0).err.count("disable_per_channel") == 1


def test_a_name_in_npy_gets_a_plain_array(tmp_path):
    cli("run", ONE_WEIGHT, "--input", ITS_INPUT, "-o", tmp_path / "y.npy")
    assert np.load(tmp_path / "y.npy").ravel().tolist() == [1, 1, 2, 0, -1, -2]
