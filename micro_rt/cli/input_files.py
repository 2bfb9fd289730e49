"""``--input`` and the flags that settle how its files are read."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from micro_kernels.primitives.arrays import Array
from micro_rt.cli import terminal
from micro_rt.errors import InputError
from micro_rt.readers.inputs import InputOptions, read_inputs
from micro_rt.runtime.program import Program
from micro_rt.runtime.quantization import quantize

if TYPE_CHECKING:
    from micro_rt.stimuli.vector_set import VectorSet

_FLAGS = (
    ("--values", "real|codes", "Whether the files hold real values or quantized codes."),
    ("--uint8", "pixels|bytes", "For an int8 input: subtract 128 from uint8 data, or keep its bits."),
    ("--layout", "nhwc|nchw", "The order of the files' axes."),
    ("--pixel-range", "BLACK,WHITE", "The real values of the pixels 0 and 255, as in 0,1."),
    ("--columns", "LIST", "The columns to read from a table, from 1, as in 2-13."),
)


@dataclass(frozen=True)
class InputFiles:
    """The user's inputs, not yet read."""

    arguments: tuple[str, ...]
    options: InputOptions

    def read(self, program: Program) -> list[Array]:
        """One array per model input. Says on standard error which reading it took."""
        inputs = read_inputs(self.arguments, program.model.inputs, partial(quantize, program.target), self.options)
        for text in inputs.notes:
            terminal.note(text)
        return inputs.arrays

    def require_spared(self, output: Path, model_path: Path) -> None:
        """``-o`` must name neither the model nor one of these files."""
        sources = [model_path, *map(Path, self.arguments)]
        if output.is_file() and any(each.is_file() and each.samefile(output) for each in sources):
            raise InputError(f"-o would overwrite {output}, which this run reads")

    def first(self, program: Program, count: int | None) -> list[Array] | None:
        """These inputs, if there are any, to begin a set of ``count`` vectors."""
        program.require_runnable()
        given = self.read(program) if self.arguments else None
        if given and count and (own := len(given[0])) > count:
            terminal.warn(f"--count {count} leaves out the last {own - count:,} of your {own:,} vectors")
        return given

    def filled_up(
        self, program: Program, count: int | None, default: int, seed: int, engine: str, threads: int | None
    ) -> "VectorSet":
        """These inputs, then seeded ones: ``count`` in all, or at least ``default`` if that is None."""
        from micro_rt.stimuli.vector_set import make_vectors  # `run` has no use for it

        given = self.first(program, count)
        own = len(given[0]) if given else 0
        count = count or (max(own, default) if program.model.inputs else 1)
        with terminal.progress("Predicting", count) as advance:
            return make_vectors(program, count, seed, given, engine=engine, threads=threads, progress=advance)


def input_files(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the flags, and passes them to it as one argument, ``inputs``."""

    @wraps(command)
    def gathered(inputs: tuple[str, ...], **arguments: Any) -> Any:
        options = InputOptions(**{each.name: arguments.pop(each.name) for each in fields(InputOptions)})
        return command(inputs=InputFiles(inputs, options), **arguments)

    for flag, metavar, explanation in reversed(_FLAGS):
        click.option(flag, metavar=metavar, help=explanation)(gathered)
    explanation = "Files or folders of input vectors, each as [NAME=]FILE[:KEY]."
    return click.option("--input", "inputs", multiple=True, metavar="FILE...", help=explanation)(gathered)
