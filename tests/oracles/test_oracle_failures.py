"""How an oracle fails, shown with a stand-in for LiteRT that obeys the bytes it is given as a model."""

import sys

import numpy as np
import pytest

from micro_rt.errors import InputError
from micro_rt.oracles.oracle import Oracle
from micro_rt.oracles.process import OracleAbortError, OracleRefusalError, OracleTimeoutError
from tests.support.bits import assert_same_bits

STAND_IN = """
import os, sys, threading

OpResolverType = {"BUILTIN_REF": None}
models_seen = []

class Interpreter:
    def __init__(self, model_content, experimental_op_resolver_type):
        self.order, self.total = model_content, 0
        models_seen.append(model_content)

    def allocate_tensors(self):
        if self.order == b"refuse":
            raise RuntimeError("Didn't find op")

    def get_input_details(self):
        return [{"index": 0, "dtype": "int8", "shape": [2]}]

    get_output_details = get_input_details

    def set_tensor(self, index, value):
        self.total = self.total + value

    def get_tensor(self, index):
        return self.total

    def invoke(self):
        os.write(1, b"chatter on standard output\\n")
        if self.order == b"die" or b"corrupt" in models_seen[:-1]:
            print("check failed", file=sys.stderr, flush=True)
            os._exit(7)
        if self.order == b"fail":
            raise RuntimeError("index out of range")
        if self.order == b"hang":
            threading.Event().wait()
"""
VECTORS = np.array([[1, 2], [10, 20]], np.int8)
RUNNING_SUMS = np.array([[1, 2], [11, 22]], np.int8)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package where a child finds it before the real one."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def write(package, source):
        for name, text in {
            f"{package}/__init__.py": "",
            f"{package}/interpreter.py": source,
            f"{package}-9.9.dist-info/METADATA": f"Name: {package}\nVersion: 9.9\n",
        }.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")

    return write


@pytest.fixture
def oracle(install):
    install("ai_edge_litert", STAND_IN)
    with Oracle("litert-ref", python=sys.executable) as started:
        yield started


def assert_works(oracle):
    assert_same_bits(oracle.run(b"sum", [VECTORS]).outputs, [RUNNING_SUMS])


def test_state_carries_between_vectors_but_not_between_runs(oracle):
    assert_works(oracle)
    assert_works(oracle)
    assert oracle.version == "9.9"


def test_an_abort_is_explained_and_the_next_run_works(oracle):
    with pytest.raises(OracleAbortError, match=r"(?s)litert-ref died \(exit code 7\).*check failed"):
        oracle.run(b"die", [VECTORS])
    assert_works(oracle)


def test_a_model_is_not_blamed_for_the_damage_of_an_earlier_one(oracle):
    oracle.run(b"corrupt", [VECTORS])
    assert_works(oracle)


def test_a_refusal_names_its_phase_and_reason(oracle):
    for model, phase, reason in ((b"refuse", "load", "Didn't find op"), (b"fail", "run", "index out of range")):
        with pytest.raises(OracleRefusalError, match=f"(?s)refuses to {phase} the model.*{reason}") as caught:
            oracle.run(model, [VECTORS])
        assert caught.value.phase == phase
    assert_works(oracle)


def test_a_hang_ends(install):
    install("ai_edge_litert", STAND_IN)
    with Oracle("litert-ref", timeout=0.1) as oracle, pytest.raises(OracleTimeoutError, match=r"no answer in 0\.1 s"):
        oracle.run(b"hang", [VECTORS])


def test_unfit_inputs_are_described(oracle):
    with pytest.raises(InputError, match=r"takes int8\[2\], but a vector holds int16\[2\]"):
        oracle.run(b"sum", [VECTORS.astype(np.int16)])
    with pytest.raises(InputError, match="same number of vectors"):
        oracle.run(b"sum", [VECTORS, VECTORS[:1]])
    assert_works(oracle)


@pytest.mark.parametrize(
    ("source", "cause"), [("import a_missing_module", "a_missing_module"), ("raise OSError('bad ELF')", "bad ELF")]
)
def test_a_missing_or_broken_runtime_says_what_to_install(install, source, cause):
    install("ai_edge_litert", source)
    with pytest.raises(InputError, match=rf"{cause}.*pip install \"micro-rt\[litert\]\""):
        Oracle("litert-ref").run(b"sum", [VECTORS])


def test_tflite_runtime_under_numpy_2_is_not_taken_for_a_refusal(install):
    install("tflite_runtime", STAND_IN)
    with pytest.raises(InputError, match=r"needs NumPy 1.*\"numpy<2\""):
        Oracle("tflite-runtime", python=sys.executable).run(b"sum", [VECTORS])


def test_a_missing_python_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot start .*nowhere"):
        Oracle("tflm", python=tmp_path / "nowhere").run(b"sum", [VECTORS])


def test_an_unknown_oracle_lists_the_known_ones():
    with pytest.raises(InputError, match="choose from tflm, litert-ref"):
        Oracle("tensorflow")
