"""Firmwares with the agent of ``golden --serve``, as programs on this machine."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.c_programs import compile_c
from tests.support.commands import cli, saved

FIRMWARE = Path(__file__).parent.parent / "oracles" / "firmware" / "served.c"
WIDTH = 150


def doubled_sum(addend=3):
    x, total, y = (tensor("int32", (WIDTH,)) for _ in range(3))
    return build(
        layer("ADD", [x, constant("int32", [addend])], total), layer("MUL", [total, constant("int32", [2])], y)
    )


@dataclass
class Served:
    """A model, 20 vectors of which number ``n`` begins with ``n``, and the firmware for them."""

    model: Path
    inputs: Path
    program: Path

    @classmethod
    def built(cls, model, folder, *flags):
        path, size = saved(model, folder), model.inputs[0].size
        np.save(folder / "x.npy", np.arange(20, dtype=np.int32)[:, None] + 1000 * np.arange(size, dtype=np.int32))
        cli("golden", path, "-o", folder / "bundle", "--serve", "--count", 1, "--effort", 0)
        indexes = f"-DSUM_TENSOR={model.main.operators[0].outputs[0]}", f"-DOUTPUT_TENSOR={model.outputs[0].index}"
        sources = FIRMWARE, folder / "bundle" / "golden_serve.c"
        compile_c(
            folder / "served.exe", *sources, f"-I{folder / 'bundle'}", f'-DMODEL="{path.as_posix()}"', *indexes, *flags
        )
        return cls(path, folder / "x.npy", folder / "served.exe")

    def validate(self, *flags, expect=0):
        return cli("validate", self.model, "--input", self.inputs, "--count", 20, *flags, expect=expect)

    def piped(self, behaviour="", *flags, expect=0):
        command = shlex.join([str(self.program), *behaviour.split()])
        return self.validate("--board-command", command, *flags, expect=expect)
