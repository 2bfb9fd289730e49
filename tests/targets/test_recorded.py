"""A model is verified on a target only where each of its operators and types is recorded."""

import json
from dataclasses import replace

from micro_kernels.status import Status
from micro_rt.errors import NotModelledError, StatusError
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.targets.names import parse_target
from micro_rt.targets.recorded import basis_of
from micro_rt.targets.verdict import Failure, Phase
from tests.support.commands import cli, saved
from tests.support.paths import GOLDEN
from tests.support.recordings import RECORDINGS


def two_casts():
    """No recording casts uint32 to int16."""
    x, y = tensor("int8", (4,)), tensor("uint32", (4,))
    return build(layer("CAST", [x], y), layer("CAST", [y], tensor("int16", (4,))))


def test_a_model_is_verified_where_it_was_recorded_and_nowhere_by_analogy():
    model = RECORDINGS["models/digits_int8"].model()
    assert program_for(model, "cmsis-nn@cortex-m4").basis.verified
    basis = program_for(model, "cmsis-nn@cortex-m7").basis
    assert (basis.verified, str(basis)) == (False, "derived from source")
    assert "SOFTMAX int8" in basis.derived


def test_floats_that_were_not_compiled_for_the_m55_are_derived():
    basis = program_for(RECORDINGS["models/digits_float32"].model(), "cmsis-nn@cortex-m55").basis
    assert str(basis) == "derived from source for RESHAPE float32"


def test_a_bundle_names_the_types_that_no_recording_has(tmp_path):
    cli("golden", saved(two_casts(), tmp_path), "-o", tmp_path / "bundle", "--count", 2, "--effort", 0)
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_text(encoding="utf-8"))
    assert not manifest["verified"]
    assert "CAST uint32 to int16" in manifest["derived"]
    assert "CAST uint32 to int16" in (tmp_path / "bundle" / "golden.h").read_text(encoding="utf-8")
    assert "derived from source for" in cli("check", tmp_path / "bundle").out


def test_a_refusal_is_verified_only_by_a_recorded_refusal():
    report = cli(
        "inspect", GOLDEN / "models" / "streaming_int8.tflite", "--target", "onert-micro", "--json", expect=3
    ).json
    assert "CALL_ONCE without a result" in report["derived"]


def test_a_recorded_refusal_does_not_verify_what_is_not_modelled():
    x, y = tensor("int8", (1, 4), 0.1), tensor("int8", (1, 2), 0.1)
    model = build(layer("FULLY_CONNECTED", [x, constant("int8", [[1] * 4] * 2, 0.1), None], y))
    (step,) = program_for(model, "tflm").steps
    target = parse_target("cmsis-nn")
    refused, unknown = (
        replace(step, call=None, failure=Failure(step.node, Phase.LOAD, cause))
        for cause in (StatusError("no", Status.UNSUPPORTED_TYPE), NotModelledError("unknown"))
    )
    assert basis_of(target, [refused]).verified
    assert basis_of(target, [unknown]).derived == ("FULLY_CONNECTED int8 (not modelled)",)
