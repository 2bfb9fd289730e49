"""The four stacks against their recording, and the script that replays it."""

import subprocess
import sys

import numpy as np
import pytest

from tests import replay_numerics
from tests.support.paths import GOLDEN

RECORDING = GOLDEN / "numerics/numerics.npz"
CASES = replay_numerics.read_cases(RECORDING)
RELU = {"relu/a/din": np.float32([-1, -0.0, 2]), "relu/a/output": np.float32([0, -0.0, 2])}


def test_script_passes_the_whole_recording_from_any_folder(tmp_path):
    command = [sys.executable, "-I", "-W", "error", replay_numerics.__file__, RECORDING]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
    assert (result.stdout, result.stderr, result.returncode) == (f"{len(CASES)} passed, 0 failed\n", "", 0)


def test_recording_covers_every_function():
    assert {label.partition("/")[0] for label in CASES} == set(replay_numerics.FUNCTIONS)


def test_one_wrong_bit_in_any_output_is_noticed():
    for label, case in CASES.items():
        for name in (name for name in case if name.startswith("output")):
            wrong = case[name].copy()
            wrong.view(f"u{wrong.itemsize}").flat[np.isnan(wrong).argmin()] ^= 1
            with pytest.raises(replay_numerics.ReplayError, match=f"1 of {wrong.size} differ; {name}"):
                replay_numerics.replay_case(label, case | {name: wrong})


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ({"din": np.float32([-0.0]), "output": np.float32([0])}, "output[0] is -0.0, recorded 0.0, for din=-0."),
        ({"din": np.float64([1]), "output": np.float32([1])}, "the kernel returned UNSUPPORTED_TYPE"),
        ({"din": np.float32([1])}, "the recording lacks 'output'"),
        ({"din": np.float32([1]), "output": np.float32([1]), "output_2": np.float32([1])}, "unknown output output_2"),
    ],
)
def test_failure_is_explained_and_counted(tmp_path, capsys, extra, reason):
    np.savez(tmp_path / "r.npz", **RELU, **{f"relu/b/{name}": array for name, array in extra.items()})
    assert replay_numerics.main([str(tmp_path / "r.npz")]) == 1
    failure, summary = capsys.readouterr().out.splitlines()
    assert failure.startswith("FAILED relu/b: ")
    assert reason in failure
    assert summary == "1 passed, 1 failed"


def test_unknown_function_fails(tmp_path, capsys):
    np.savez(tmp_path / "r.npz", **RELU, **{"gelu/a/output": np.float32([0])})
    assert replay_numerics.main([str(tmp_path / "r.npz")]) == 1
    assert capsys.readouterr().out == "FAILED gelu/a: unknown function gelu\n1 passed, 1 failed\n"


@pytest.mark.parametrize("name", ["missing.npz", "text.npz", "empty.npz"])
def test_unusable_file_is_not_a_pass(tmp_path, capsys, name):
    (tmp_path / "text.npz").write_bytes(b"not an archive")
    np.savez(tmp_path / "empty.npz")
    with pytest.raises(SystemExit, match="2"):
        replay_numerics.main([str(tmp_path / name)])
    assert name in capsys.readouterr().err
