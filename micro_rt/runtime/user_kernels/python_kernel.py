"""A Python function as a kernel."""

import runpy
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import KernelError
from micro_rt.files.reading import read_file
from micro_rt.model.graph import read_only
from micro_rt.runtime.user_kernels.kernel import DeclinedError, RunningKernel
from micro_rt.runtime.user_kernels.layer import Layer


class PythonKernel(RunningKernel):
    """A ``function(layer, *inputs)``, called once per vector. Its result is checked and never converted."""

    def __init__(self, function: Callable[..., object], name: str | None = None) -> None:
        super().__init__(name or str(getattr(function, "__name__", type(function).__name__)))
        self._function = function

    def compute(self, layer: Layer, inputs: Sequence[Array | None], outputs: Sequence[Array]) -> None:
        inputs = [None if array is None else read_only(array) for array in inputs]
        for vector in range(len(outputs[0])):
            try:
                result = self._function(layer, *(None if array is None else array[vector, ...] for array in inputs))
            except (Exception, SystemExit) as error:
                raise KernelError(_raised(error)) from error
            if result is NotImplemented:
                raise DeclinedError("declines it")
            results = result if isinstance(result, tuple | list) else (result,)
            if len(results) != len(outputs):
                raise KernelError(f"returns {len(results)} values, not an array for each of {len(outputs)} outputs")
            for position, (values, output) in enumerate(zip(results, outputs, strict=True)):
                if not isinstance(values, np.ndarray | np.generic):
                    raise KernelError(f"returns {type(values).__name__} for output {position}, not a NumPy array")
                if (values.dtype, values.shape) != (output.dtype, output.shape[1:]):
                    found, wanted = f"{values.dtype}{list(values.shape)}", f"{output.dtype}{list(output.shape[1:])}"
                    raise KernelError(f"returns {found} for output {position}, not {wanted}")
                output[vector] = values


def load_python_kernel(path: Path, name: str) -> PythonKernel:
    """Run a file, without adding it to ``sys.modules``, and take a function from it."""
    read_file(path, KernelError)
    try:
        function = runpy.run_path(str(path)).get(name)
    except (Exception, SystemExit) as error:
        raise KernelError(f"{path} {_raised(error)}") from error
    if not callable(function):
        raise KernelError(f"{path} defines no function {name!r}. Name another as {path}:FUNCTION.")
    return PythonKernel(function, f"{path}:{name}")


def _raised(error: BaseException) -> str:
    """The error, with the last line of its traceback that is in the user's file."""
    frames = [each for each in traceback.extract_tb(error.__traceback__)[1:] if "runpy" not in each.filename]
    own = [each for each in frames if each.filename == frames[0].filename]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"raises {type(error).__name__}: {error}{place}"
