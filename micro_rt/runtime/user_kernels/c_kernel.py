"""C files as a kernel. They become a program of their own, so nothing that they do can harm this process."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import InputError, KernelError
from micro_rt.files.reading import read_file
from micro_rt.model.tensor_types import unpack
from micro_rt.runtime.user_kernels.c_request import bytes_of, request
from micro_rt.runtime.user_kernels.kernel import DeclinedError, UserKernel
from micro_rt.runtime.user_kernels.layer import Layer
from micro_rt.toolchains.host import run_to_end
from micro_rt.toolchains.toolchain import BuildError, host_toolchain

HEADER = Path(__file__).with_name("micro_rt_kernel.h")
_HOST = HEADER.with_name("host.c")
_ENTRY = '#include "micro_rt_kernel.h"\nmicro_rt_kernel {0};\nmicro_rt_kernel *const micro_rt_entry = {0};\n'
_EXIT_VIOLATION, _EXIT_DECLINED = 90, 91


class CKernel(UserKernel):
    """A ``micro_rt_kernel`` named ``function``, built once from ``sources`` with $CC, $CFLAGS and ``flags``."""

    def __init__(self, *sources: str | os.PathLike[str], function: str = "kernel", flags: Sequence[str] = ()) -> None:
        if not sources:
            raise KernelError("a C kernel needs at least one source file")
        if not re.fullmatch(r"[A-Za-z_]\w*", function, re.ASCII):
            raise KernelError(f"{function!r} is not the name of a C function")
        if isinstance(flags, str):
            raise KernelError(f"the flags must be a list of words, not the string {flags!r}")
        self._name = f"{os.fspath(sources[0])}:{function}"
        folder = tempfile.mkdtemp(prefix="micro-rt-kernel-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._program = Path(folder, "kernel.exe")
        _compile([Path(source) for source in sources], function, flags, self._program)

    def __str__(self) -> str:
        return self._name

    def _compute(self, layer: Layer, inputs: Sequence[Array | None], outputs: Sequence[Array]) -> None:
        count, sizes = len(outputs[0]), [bytes_of(tensor) for tensor in layer.outputs]
        reply = np.frombuffer(_run(self._program, b"".join(request(layer, inputs, count))), np.uint8)
        if reply.size != count * sum(sizes):
            raise KernelError("ends the program instead of returning")
        parts = np.split(reply.reshape(count, sum(sizes)), np.cumsum(sizes)[:-1], axis=1)
        for output, part in zip(outputs, parts, strict=True):
            for vector, stored in enumerate(part):
                values = output[vector, ...]
                values[...] = unpack(output.dtype.name, stored, values.size).reshape(values.shape)


def _compile(sources: Sequence[Path], function: str, flags: Sequence[str], program: Path) -> None:
    for source in sources:
        read_file(source, KernelError)
    entry = program.with_name("entry.c")
    entry.write_text(_ENTRY.format(function), encoding="ascii", newline="\n")
    files = [_HOST, entry, *(source.absolute() for source in sources)]
    try:
        toolchain = host_toolchain()
        _pass_on(toolchain.build(files, program, [f"-I{HEADER.parent}", *flags]))
    except BuildError as log:
        if re.search(rf"undefined (reference to|symbol:) \W?{function}\b|\"_{function}\", ref", str(log)):
            declaration = f"int {function}(const micro_rt_layer *, const void *const inputs[], void *const outputs[])"
            raise KernelError(f"{sources[0]} defines no {declaration}, or makes it static") from None
        raise KernelError(f"{toolchain.compiler[0]} cannot build {sources[0]}:\n{log}") from None
    except InputError as error:
        raise KernelError(str(error)) from None


def _run(program: Path, data: bytes) -> bytes:
    seconds = limits.KERNEL_SECONDS
    try:
        ended = run_to_end([program], data, seconds=seconds.value)
    except TimeoutError:
        raise KernelError(f"does not return in {seconds.value} s. Set {seconds.variable} to wait longer.") from None
    except OSError as error:
        raise KernelError(f"cannot start ({error.strerror}). CC must build programs for this machine.") from None
    if ended.code == _EXIT_DECLINED:
        raise DeclinedError("declines it")
    if ended.code == _EXIT_VIOLATION:
        printed, _, violation = ended.log.rpartition("\n")
        raise KernelError(f"{violation}\n{printed}".strip())
    if ended.code:
        cause = f"crashes ({ended.cause})" if ended.code < 0 else f"ends the program with {ended.cause}"
        raise KernelError(f"{cause}\n{ended.log}".strip())
    _pass_on(ended.log)
    return ended.output


def _pass_on(log: str) -> None:
    """The compiler's warnings, and what the kernel prints."""
    if log:
        print(log, file=sys.stderr)
