"""What all commands share: exit codes, messages, JSON and safe text."""

import importlib
import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

from micro_rt.cli import app, terminal
from micro_rt.cli.app import COMMANDS
from micro_rt.model.builder import build, layer, tensor
from micro_rt.reports.report import Table
from tests.support.commands import cli, saved
from tests.support.paths import MODELS, ROOT

ONE_WEIGHT, ITS_INPUT = MODELS / "one_weight.tflite", MODELS / "one_weight_input.npy"
ODD_NAME = "[bold]\x1b[2J\u202e\n\u00fc\u4e2d"


def oddly_named(folder):
    x, y = tensor("int8", (6,), 1.0, name=ODD_NAME), tensor("int8", (6,), 1.0, name=ODD_NAME + "y")
    return saved(build(layer("RELU", [x], y)), folder)


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, check=False)


def test_version_and_help():
    assert cli("--version").out.startswith("micro-rt 0.")
    assert cli(expect=2).out == cli("--help").out
    for name in app.COMMANDS:
        assert name in cli("-h").out
        assert "--json" in cli(name, "--help").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["frobnicate"], "unknown command 'frobnicate'"),
        (["run"], "Missing argument 'MODEL'"),
        (["run", ONE_WEIGHT], "give --input FILE for 'x' int8[6,1]"),
        (["run", ONE_WEIGHT, "--input", "absent.npy"], "absent.npy"),
        (["run", ONE_WEIGHT, "--input", MODELS / "digits_samples.npy"], "digits_samples.npy"),
        (["run", ONE_WEIGHT, "--input", ITS_INPUT, "--threads", "0"], "--threads"),
        (["run", ONE_WEIGHT, "--input", ITS_INPUT, "-o", "absent/out.npz"], "cannot write"),
        (["run", ONE_WEIGHT, "--input", ITS_INPUT, "-o", "out.csv"], "ends in .npz"),
        (["explain", ONE_WEIGHT, "--layer", "last"], "'last' is not a valid integer."),
        (["validate", ONE_WEIGHT], "Choose from: tflm, litert-ref,"),
        (["inspect", ITS_INPUT], "not a model"),
        (["inspect", MODELS], "cannot read"),
        (["inspect", ONE_WEIGHT, "--target", "tflmm"], "Did you mean tflm?"),
        (["golden", ONE_WEIGHT, "-o", "b", "--count", "0"], "--count"),
        (["golden", ONE_WEIGHT, "-o", "b", "--count", 10**12], "above the limit"),
        (["golden", ONE_WEIGHT, "-o", "b", "--prefix", "9 lives"], "the prefix must be"),
        (["check", "absent"], "does not exist"),
        (["validate", ONE_WEIGHT, "--oracle", "tflm", "--oracle-python", "absent"], "absent"),
    ],
)
def test_unusable_input_gets_one_message_and_writes_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain, as_json = cli(*arguments, expect=2), cli(*arguments, "--json", expect=2)
    assert (plain.out, plain.err.count("error: ")) == ("", 1)
    assert message in plain.err
    assert message in as_json.json["error"]["message"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (KeyboardInterrupt(), 130, "error: interrupted"),
        (PermissionError(13, "Permission denied", "x.npy"), 2, "error: x.npy: Permission denied"),
        (MemoryError(), 2, "error: out of memory"),
        (ZeroDivisionError(), 70, "this is a bug in micro-rt"),
    ],
)
def test_no_accident_reads_as_a_mismatch(fault, code, message, monkeypatch):
    def fail(_):
        raise fault

    monkeypatch.setattr("micro_rt.cli.commands.inspect.load", fail)
    outcome = cli("inspect", "model", "--json", expect=code)
    assert message in outcome.err
    assert ("Traceback" in outcome.err) == (code == 70)
    assert "error" in outcome.json


@pytest.mark.parametrize(
    "words",
    [
        "MODEL --input A B",
        "MODEL --input A --input B",
        "MODEL --input=A B",
        "--input A B MODEL",
        "--input A B --target tflm MODEL",
        "--target tflm --input A B -- MODEL",
    ],
)
def test_input_takes_several_files(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "MODEL").write_bytes(ONE_WEIGHT.read_bytes())
    for name, value in (("A", 4), ("B", 8)):
        with (tmp_path / name).open("wb") as file:
            np.save(file, np.full((6, 1), value, np.int8))
    assert cli("run", "--json", *words.split()).json["outputs"][0]["raw"] == [[[1]] * 6, [[2]] * 6]


def test_names_stay_text(tmp_path):
    model = oddly_named(tmp_path)
    outcomes = [cli("inspect", model), cli("run", model, "--input", ITS_INPUT), cli("check", "[bold]\x1b[2J", expect=2)]
    for text in (each.out + each.err for each in outcomes):
        assert r"[bold]\x1b[2J" in text
        assert text.replace("\n", "").isprintable()
    assert cli("inspect", model, "--json").json["inputs"][0]["name"] == ODD_NAME


def test_table_cells_stay_text_and_whole(capsys):
    terminal.draw(Table(["name"], [("[red]:smile:\x07" + "x" * 200,)]))
    assert r"[red]:smile:\x07" + "x" * 200 in capsys.readouterr().out


def test_a_run_in_a_windows_code_page_imports_nothing_slow(tmp_path):
    script = "import sys; from micro_rt.cli import main; code = main(); print(*sys.modules); sys.exit(code)"
    result = python("-c", script, "run", oddly_named(tmp_path), "--input", ITS_INPUT, PYTHONIOENCODING="cp1252")
    assert result.returncode == 0, result.stderr
    assert b"\xfc\\u4e2d" in result.stdout
    slow = {b"rich", b"jinja2", b"llvmlite", b"PIL", b"tempfile", b"micro_rt.diagnosis", b"micro_rt.reports.charts"}
    assert not slow & set(result.stdout.split())


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "micro_rt", "targets", "--json"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def shell(line, folder, **environment):
    """``run`` stands for a command that writes a note and a result."""
    run = shlex.join([sys.executable, "-m", "micro_rt", "run", str(MODELS / "digits_int8.tflite"), "--json", "--input"])
    command = line.replace("run", run, 1).replace("DIGITS", shlex.quote(str(MODELS / "digits_samples.npy")))
    return subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("ulimit -f 1; run DIGITS >out.json", 2, b"File too large"),
        ("run DIGITS >&-", 2, b"standard output is closed"),
        ("run - <&-", 2, b"cannot read -"),
        ("run DIGITS <&- 2>&-", 0, b""),
        ("ulimit -f 0; run absent 2>log", 2, b""),
    ],
)
def test_a_stream_that_fails_is_neither_a_success_nor_a_mismatch(line, code, message, tmp_path):
    result = shell(line, tmp_path, PYTHONUNBUFFERED="1")
    assert result.returncode == code
    assert message in result.stderr
    assert b"Traceback" not in result.stderr
    assert (b'"outputs"' in result.stdout) == (code == 0)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_alone(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_PROGRESS_DELAY", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.progress("Predicting", 4) as advance:
        advance(1)
    out, err = capsys.readouterr()
    assert (out, "Predicting" in err) == ("", is_terminal)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_lists_every_flag(name):
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    listed = set(re.findall("`(-[-a-zA-Z]+)`", re.search(rf"^\| `{name}` \|.*", manual, re.MULTILINE)[0]))
    if "--input" in listed:
        listed |= {"--values", "--uint8", "--layout", "--pixel-range", "--columns", "--hop"}
    flags = {each.opts[0] for each in importlib.import_module(f"micro_rt.cli.commands.{name}").command.params}
    assert listed | {"--json"} == {flag for flag in flags if flag.startswith("-")}
