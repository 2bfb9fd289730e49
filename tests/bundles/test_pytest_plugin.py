"""The exact assertion, bundles as tests, and ``--update-golden``."""

import json
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import micro_rt
import pytest_micro_rt
from micro_rt import assert_same_bits
from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.commands import cli, contents, saved
from tests.support.paths import MODELS, ROOT

VECTOR = "--count", 1, "--input", MODELS / "one_weight_input.npy"


@pytest.fixture
def run_pytest(pytester, monkeypatch):
    """In this process, and whether or not micro-rt is installed."""
    from micro_rt.bundles import renewal  # noqa: F401 - pytester would unload what its runs import

    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda *arguments: pytester.runpytest_inprocess(*arguments, plugins=[pytest_micro_rt])


def times(weight):
    x, y = tensor("int8", (6, 1), 1), tensor("int8", (6, 1), 1, name="y")
    return build(layer("FULLY_CONNECTED", [x, constant("int8", [[weight]], 1)], y))


def test_a_failure_names_tensor_index_and_values():
    model, x = times(2), np.arange(12, dtype=np.int8).reshape(2, 6, 1)
    expected = 2 * x
    assert_same_bits(micro_rt.run(model, [x]), [expected], model)
    expected[1, 4] = 17
    message = r"\('y'\) differs in 1 of 12 values; the largest step is 3\n  at \[1, 4, 0\]: expected 17, actual 20"
    with pytest.raises(AssertionError, match=f"output 0 {message}"):
        assert_same_bits(micro_rt.run(model, [x]), [expected], model)
    with pytest.raises(AssertionError, match=f"tensor 2 {message}"):
        assert_same_bits(micro_rt.trace(model, [x]), {0: x, 2: expected}, model)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (np.float32([np.nan, 0]), np.float32([-np.nan, -0.0]), r"1 of 2 .*\n.*-0.0 \(0x80000000\), actual 0.0"),
        (np.int8(1), np.int8(2), r"at \[\]: expected 2, actual 1"),
        (np.int8([1]), np.int16([1]), r"is int8\[1\], but int16\[1\] is expected"),
        (np.int8([1, 1]), np.int8([1]), r"is int8\[2\]"),
        ([], [np.int8([1])], "only expected: output 0"),
    ],
)
def test_nothing_is_converted_or_broadcast(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_same_bits(actual, expected)


def test_what_is_no_array_is_refused():
    with pytest.raises(micro_rt.InputError, match="must be a NumPy array"):
        assert_same_bits([1], [1])


def test_bundles_are_tests(pytester, run_pytest):
    for name in ("good", "stale", "damaged"):
        cli("golden", MODELS / "one_weight.tflite", "-o", name, *VECTOR)
    pytester.makefile(".json", manifest='{"name": "a web page"}')
    (pytester.path / "damaged/manifest.json").write_bytes(b"<<<<<<<")
    stale = pytester.path / "stale/manifest.json"
    without_header = stale.read_bytes().replace(b'"golden.h":', b'"golden_selftest.c":')  # it names the target too
    stale.write_bytes(without_header.replace(b'"tflm"', b'"litert-ref"'))
    result = run_pytest()
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["*is not JSON*", "output 0 ('y') differs*", "*0, 0, 0?: expected 1, actual 0"])


@pytest.mark.parametrize(
    "command", [("golden", "--layers", "--glue", "--unity", "--prefix", "kws", "--seed", 5), ("cut", "--layer", 0)]
)
def test_an_update_equals_a_bundle_of_the_new_model(pytester, run_pytest, tmp_path, command):
    name, *flags = command
    folder, fresh = pytester.path / "bundle", tmp_path / "fresh"
    cli(name, saved(times(2), tmp_path), "-o", folder, *VECTOR, *flags)
    cli(name, saved(times(3), tmp_path), "-o", fresh, *VECTOR, *flags)
    before = contents(folder)
    run_pytest("--update-golden").assert_outcomes(passed=1)
    assert contents(folder) == before

    (folder / "model.tflite").write_bytes((fresh / "model.tflite").read_bytes())
    (folder / "notes.txt").write_bytes(b"mine")
    run_pytest().assert_outcomes(failed=1)
    run_pytest("--update-golden").stdout.fnmatch_lines(["updated *golden.h, *vectors.npz in *bundle", "*1 passed*"])
    assert np.load(folder / "vectors.npz")["output/0"].ravel().tolist() == [3, 6, 15, -3, -6, -18]
    ours, theirs = contents(folder), contents(fresh) | {"notes.txt": b"mine"}
    for files in (ours, theirs):
        files["manifest.json"] = json.loads(files["manifest.json"]) | {"cut_from": None}
    assert ours == theirs


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("golden.h", b"/* my edit */", "*golden.h has changed*Move it away*"),
        ("model.tflite", (MODELS / "digits_int8.tflite").read_bytes(), "*input/0 *that the model and count need"),
    ],
    ids=["edit", "other inputs"],
)
def test_an_update_loses_nothing(pytester, run_pytest, name, data, message):
    cli("golden", MODELS / "one_weight.tflite", "-o", folder := pytester.path / "bundle", *VECTOR)
    (folder / name).write_bytes(data)
    before = contents(folder)
    run_pytest("--update-golden").stdout.fnmatch_lines([message, "*1 failed*"])
    assert contents(folder) == before


def test_a_project_may_have_the_same_option(pytester, run_pytest):
    pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--update-golden', action='store_true')")
    pytester.makepyfile("def test_it(request): assert request.config.option.update_golden")
    run_pytest("--update-golden").assert_outcomes(passed=1)


def test_collecting_imports_neither_numpy_nor_the_package(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (module,) = project["entry-points"]["pytest11"].values()
    cli("golden", MODELS / "one_weight.tflite", "-o", tmp_path / "bundle", *VECTOR)
    script = (
        f"import os, sys, pytest; os.environ['PYTEST_DISABLE_PLUGIN_AUTOLOAD'] = '1'; sys.path.append({str(ROOT)!r});"
        f"pytest.main(['-p', {module!r}, '--collect-only', '-q']);"
        "print(sys.modules.keys() & {'numpy', 'micro_rt', 'micro_kernels'})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8", check=True
    )
    assert done.stdout.startswith("bundle/manifest.json::replay")
    assert done.stdout.endswith("set()\n")


@pytest.mark.parametrize("nothing", [[], {}, np.zeros((0, 4)), [np.zeros(0, np.int8)]])
def test_comparing_nothing_does_not_pass(nothing):
    with pytest.raises(AssertionError, match="nothing was compared"):
        assert_same_bits(nothing, nothing)
