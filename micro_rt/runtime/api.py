"""`run` and `trace`."""

from collections.abc import Sequence

from micro_kernels.arrays import Array
from micro_rt.errors import InputError
from micro_rt.model.graph import Model
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.hazard_messages import warn_caller
from micro_rt.runtime.program import Program, prepare
from micro_rt.targets.names import target_for


def run(
    model: Model, inputs: Sequence[Array], target: str | None = None, engine: str = "auto", threads: int | None = None
) -> list[Array]:
    """What the target outputs for each of N vectors.

    ``inputs`` has one array of shape ``(N, *tensor.shape)`` per model input, in the tensor's dtype, and the result
    has one per output. Each call starts from fresh state, which then carries from vector to vector. Neither ``engine``
    (``"auto"``, ``"reference"`` or ``"jit"``) nor ``threads`` ever changes a bit.
    """
    program = program_for(model, target)
    result = execute(program, inputs, engine=engine, threads=threads)
    warn_caller(result.findings, program.target)
    return result.outputs


def trace(model: Model, inputs: Sequence[Array], target: str | None = None) -> dict[int, Array]:
    """As `run`, but returns the inputs and every layer's outputs, by tensor index and in the order of execution."""
    program = program_for(model, target)
    indexes = computed_tensors(program)
    result = execute(program, inputs, keep=indexes)
    warn_caller(result.findings, program.target)
    return {index: result.tensors[index] for index in indexes}


def program_for(model: Model, target: str | None = None) -> Program:
    """The model, configured for the target of this name or for its default target."""
    if not isinstance(model, Model):
        raise InputError(f"the model must be what micro_rt.load returns, not {type(model).__name__}")
    return prepare(model, target_for(model, target))
