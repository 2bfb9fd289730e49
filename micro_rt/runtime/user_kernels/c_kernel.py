"""C files as a kernel. They become a program of their own, so nothing that they do can harm this process."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt import limits
from micro_rt.errors import KernelError
from micro_rt.files.reading import read_file
from micro_rt.model.tensor_types import unpack
from micro_rt.runtime.user_kernels.c_request import bytes_of, request
from micro_rt.runtime.user_kernels.kernel import DeclinedError, UserKernel
from micro_rt.runtime.user_kernels.layer import Layer

HEADER = Path(__file__).with_name("micro_rt_kernel.h")
_HOST = HEADER.with_name("host.c")
_ENTRY = '#include "micro_rt_kernel.h"\nmicro_rt_kernel {0};\nmicro_rt_kernel *const micro_rt_entry = {0};\n'
_EXIT_FAULT, _EXIT_DECLINED = 90, 91
_FLAGS = ("-O2", "-ffp-contract=off")
"""Without the second, whether ``a * b + c`` is fused would depend on the machine."""
_LOG_BYTES = 4000


class CKernel(UserKernel):
    """Compiles ``sources`` once, with ``$CC``, ``$CFLAGS`` and ``flags``. ``function`` is a ``micro_rt_kernel``."""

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
        with tempfile.TemporaryDirectory(dir=self._program.parent) as folder:
            question, answer, log = (Path(folder, name) for name in ("request", "reply", "log"))
            with question.open("wb") as file:
                file.writelines(request(layer, inputs, count))
            _run([self._program, question, answer], log)
            reply = np.fromfile(answer, np.uint8)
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
    compiler = _words("CC") or [next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")]
    entry = program.with_name("entry.c")
    entry.write_text(_ENTRY.format(function), encoding="ascii", newline="\n")
    files = [_HOST, entry, *(source.absolute() for source in sources)]
    settings = [f"-I{HEADER.parent}", *_FLAGS, *_words("CFLAGS"), *flags]
    try:
        done = subprocess.run(
            [*compiler, *map(str, files), *settings, "-o", str(program), "-lm"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise KernelError(f"cannot run the C compiler {compiler[0]}: {error.strerror}. Name one in CC.") from None
    log = done.stdout.strip()[:_LOG_BYTES]
    if done.returncode and re.search(rf"undefined (reference to|symbol:) \W?{function}\b|\"_{function}\", ref", log):
        declaration = f"int {function}(const micro_rt_layer *, const void *const inputs[], void *const outputs[])"
        raise KernelError(f"{sources[0]} defines no {declaration}, or makes it static")
    if done.returncode or not program.exists():
        raise KernelError(f"{compiler[0]} cannot build {sources[0]}:\n{log}")
    _pass_on(log)


def _words(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""), posix=os.name == "posix")
    except ValueError as error:
        raise KernelError(f"{variable} cannot be split into words: {error}") from None


def _run(command: Sequence[Path], log_file: Path) -> None:
    seconds = limits.KERNEL_SECONDS
    with log_file.open("w+b") as file:
        try:
            code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, timeout=seconds.value)
        except subprocess.TimeoutExpired:
            raise KernelError(f"does not return in {seconds.value} s. Set {seconds.variable} to wait longer.") from None
        except OSError as error:
            raise KernelError(f"cannot start ({error.strerror}). CC must build programs for this machine.") from None
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
        log = file.read().decode("utf-8", errors="replace").strip()
    if code == _EXIT_DECLINED:
        raise DeclinedError("declines it")
    if code == _EXIT_FAULT:
        printed, _, deed = log.rpartition("\n")
        raise KernelError(f"{deed}\n{printed}".strip())
    if code:
        cause = f"crashes ({signal.strsignal(-code)})" if code < 0 else f"ends the program with exit code {code}"
        raise KernelError(f"{cause}\n{log}".strip())
    _pass_on(log)


def _pass_on(log: str) -> None:
    """The compiler's warnings, and what the kernel prints."""
    if log:
        print(log, file=sys.stderr)
