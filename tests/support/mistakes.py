"""A real runtime as a board on which a mistake is made, and what ``check`` says of its log."""

import numpy as np
import pytest

from micro_rt.diagnosis.causes import builds
from tests.support.commands import cli, saved


def tflm(model):
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    return runtime.Interpreter.from_bytes(model.source, arena_size=2**16)


def invoke(interpreter, *inputs, output=0):
    for position, array in enumerate(inputs):
        interpreter.set_input(np.ascontiguousarray(array), position)
    interpreter.invoke()
    return interpreter.get_output(output)


def board_run(model, inputs):
    interpreter = tflm(model)
    return np.stack([invoke(interpreter, each) for each in inputs])


def offer_targets(monkeypatch, *names):
    """Configuring a model for every target is most of a search."""
    monkeypatch.setattr(builds, "target_names", lambda: names or ["tflm", "onert-micro", "litert-ref"])


def lines(rows, label="output"):
    return "".join(f"vector {at} {label}: {' '.join(map(str, np.ravel(row)))}\n" for at, row in enumerate(rows))


def check(folder, model, inputs, log, *flags):
    """``log`` is a text, or an array with the outputs of each vector. It must be a mismatch."""
    np.save(folder / "x.npy", inputs)
    (folder / "board.log").write_text(log if isinstance(log, str) else lines(log), encoding="utf-8")
    files = "--input", folder / "x.npy", "--dump", folder / "board.log"
    return cli("check", saved(model, folder), *files, *flags, expect=1)
