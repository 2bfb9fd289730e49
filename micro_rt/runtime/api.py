"""`run` and `trace`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.model.graph import Model
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.hazard_messages import warn_caller
from micro_rt.runtime.program import Program, prepare
from micro_rt.targets.names import target_for

if TYPE_CHECKING:
    from micro_rt.runtime.user_kernels.replacement import KernelSource


def run(
    model: Model,
    inputs: Sequence[Array],
    target: str | None = None,
    engine: str = "auto",
    threads: int | None = None,
    *,
    kernels: "Mapping[str | int, KernelSource] | None" = None,
) -> list[Array]:
    """What the target outputs for each of N vectors.

    ``inputs`` has one array of shape ``(N, *tensor.shape)`` per model input, in the tensor's dtype, and the result
    has one per output. Each call starts from fresh state, which then carries from vector to vector. Neither ``engine``
    (``"auto"``, ``"reference"`` or ``"jit"``) nor ``threads`` ever changes a bit.

    ``kernels`` replaces the target's kernel, for an operator's name or a layer's number, in this call only. Each is a
    function, a `CKernel` or ``FILE[:FUNCTION]``. They are all called from one thread.
    """
    program = _with_kernels(program_for(model, target), kernels)
    result = execute(program, inputs, engine=engine, threads=1 if kernels else threads)
    warn_caller(result.findings, program.target)
    return result.outputs


def trace(
    model: Model,
    inputs: Sequence[Array],
    target: str | None = None,
    *,
    kernels: "Mapping[str | int, KernelSource] | None" = None,
) -> dict[int, Array]:
    """As `run`, but returns the inputs and every layer's outputs, by tensor index and in the order of execution.

    A tensor of which the target leaves elements unwritten is a NumPy masked array.
    """
    program = _with_kernels(program_for(model, target), kernels)
    indexes = computed_tensors(program)
    result = execute(program, inputs, keep=indexes, threads=1 if kernels else None)
    warn_caller(result.findings, program.target)
    return {index: result.tensors[index] for index in indexes}


def program_for(model: Model, target: str | None = None) -> Program:
    """The model, configured for the target of this name or for its default target."""
    if not isinstance(model, Model):
        raise InputError(f"the model must be what micro_rt.load returns, not {type(model).__name__}")
    return prepare(model, target_for(model, target))


def _with_kernels(program: Program, kernels: "Mapping[str | int, KernelSource] | None") -> Program:
    if kernels is None:
        return program
    from micro_rt.runtime.user_kernels.replacement import with_kernels  # few runs need a compiler's machinery

    return with_kernels(program, kernels)
