"""``--input`` and the flags that say how its files are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from micro_kernels.primitives.arrays import Array, Floats
from micro_rt.cli import options, terminal
from micro_rt.errors import InputError
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs import InputOptions, Quantize, read_inputs
from micro_rt.readers.inputs.assignment import files_behind
from micro_rt.runtime.program import Program
from micro_rt.runtime.quantization import quantize

if TYPE_CHECKING:
    from micro_rt.stimuli.vector_set import VectorSet


@dataclass(frozen=True)
class InputFiles:
    """The user's inputs, not yet read."""

    arguments: tuple[str, ...]
    reading: InputOptions

    def read(self, program: Program) -> list[Array]:
        """One array per model input. Says on standard error which reading it took."""
        return self._read(program, partial(quantize, program.target))

    def read_with_reals(self, program: Program) -> tuple[list[Array], dict[int, Floats]]:
        """Also the real values, by position, of the inputs that were wholly quantized from such."""
        parts: dict[int, list[Floats]] = {}

        def keep_and_quantize(tensor: Tensor, reals: Floats) -> Array:
            parts.setdefault(program.model.inputs.index(tensor), []).append(reals)
            return quantize(program.target, tensor, reals)

        arrays = self._read(program, keep_and_quantize)
        reals = {position: np.concatenate(each) for position, each in parts.items()}
        return arrays, {position: each for position, each in reals.items() if len(each) == len(arrays[position])}

    def _read(self, program: Program, quantizer: Quantize) -> list[Array]:
        inputs = read_inputs(self.arguments, program.model.inputs, quantizer, self.reading)
        for text in inputs.notes:
            terminal.note(text)
        return inputs.arrays

    def require_spared(self, output: Path, *others: Path) -> None:
        """``-o`` must name none of these files, and none of the ``others`` that the command reads."""
        sources = (file for argument in (*map(str, others), *self.arguments) for file in files_behind(argument))
        if output.is_file() and any(each.is_file() and each.samefile(output) for each in sources):
            raise InputError(f"-o would overwrite {output}, which this run reads")

    def first(self, program: Program, count: int | None) -> tuple[list[Array] | None, dict[int, Floats]]:
        """These inputs, if there are any, to begin a set of ``count`` vectors, and their real values."""
        program.require_runnable()
        given, reals = self.read_with_reals(program) if self.arguments else (None, {})
        if given and count and (own := len(given[0])) > count:
            terminal.warn(f"--count {count} leaves out the last {own - count:,} of your {own:,} vectors")
        return given, {position: each[:count] for position, each in reals.items()}

    def filled_up(
        self,
        program: Program,
        count: int | None,
        default: int,
        seed: int,
        engine: str,
        threads: int | None,
        otherwise: list[Array] | None = None,
    ) -> "VectorSet":
        """These inputs or ``otherwise`` those, then seeded ones: ``count`` in all, or else at least ``default``."""
        from micro_rt.stimuli.vector_set import make_vectors  # `run` has no use for it

        given = self.first(program, count)[0] or otherwise
        own = len(given[0]) if given else 0
        count = count or (max(own, default) if program.model.inputs else 1)
        with terminal.progress("Predicting", count) as advance:
            return make_vectors(program, count, seed, given, engine=engine, threads=threads, progress=advance)


_files = options.grouped(
    "inputs",
    InputFiles,
    click.option("--input", "arguments", multiple=True, metavar="FILE...", help="Files or folders: [NAME=]FILE[:KEY]."),
)
_reading = options.grouped(
    "reading",
    InputOptions,
    click.option("--values", metavar="real|codes", help="Whether the files hold real values or quantized codes."),
    click.option("--uint8", metavar="pixels|bytes", help="For int8: subtract 128 from uint8 data, or keep its bits."),
    click.option("--layout", metavar="nhwc|nchw", help="The order of the files' axes."),
    click.option("--pixel-range", metavar="BLACK,WHITE", help="The real values of the pixels 0 and 255, as in 0,1."),
    click.option("--columns", metavar="LIST", help="The columns to read from a table, from 1, as in 2-13."),
    click.option("--hop", metavar="SAMPLES", help="From one frame of a recording to the next, as in 320 or 20ms."),
)


def input_files(command: Callable[..., Any]) -> Callable[..., Any]:
    return _reading(_files(command))
