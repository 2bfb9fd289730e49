"""C files as a kernel. They become a program of their own, so nothing that they do can harm this process."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import InputError, KernelError
from micro_rt.files.reading import read_file
from micro_rt.runtime.user_kernels.c_process import CProcess, pass_on
from micro_rt.runtime.user_kernels.kernel import RunningKernel, UserKernel
from micro_rt.toolchains.boards import board_for
from micro_rt.toolchains.cross import cross_toolchain
from micro_rt.toolchains.host import Word
from micro_rt.toolchains.toolchain import BuildError, host_toolchain

HEADER = Path(__file__).with_name("micro_rt_kernel.h")
_HARNESS = HEADER.with_name("harness")
_ENTRY = '#include "micro_rt_kernel.h"\nmicro_rt_kernel {0};\nmicro_rt_kernel *const micro_rt_entry = {0};\n'
_INTRINSICS = re.compile(r"arm_(acle|mve)\.h|\bACLE\b|\bMVE\b|no such instruction|reference to .__[su](ml|xt|sat)")


class CKernel(UserKernel):
    """A ``micro_rt_kernel`` named ``function``, built once from ``sources`` with $CC, $CFLAGS and ``flags``.

    With ``emulate``, it is built for the CPU of the target that it meets, and runs under QEMU.
    """

    def __init__(
        self,
        *sources: str | os.PathLike[str],
        function: str = "kernel",
        flags: Sequence[str] = (),
        emulate: bool = False,
    ) -> None:
        if not sources:
            raise KernelError("a C kernel needs at least one source file")
        if not re.fullmatch(r"[A-Za-z_]\w*", function, re.ASCII):
            raise KernelError(f"{function!r} is not the name of a C function")
        if isinstance(flags, str):
            raise KernelError(f"the flags must be a list of words, not the string {flags!r}")
        for source in sources:
            read_file(Path(source), KernelError)
        self._file, self._function, self._flags, self._emulate = os.fspath(sources[0]), function, flags, emulate
        self._sources = [Path(source).absolute() for source in sources]
        self._folder = Path(tempfile.mkdtemp(prefix="micro-rt-kernel-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._commands: dict[Cpu | None, list[Word]] = {}
        if not emulate:
            self._command(None)

    def __str__(self) -> str:
        return f"{self._file}:{self._function}"

    def _start(self, cpu: Cpu, *, is_guarded: bool) -> RunningKernel:
        command = self._command(cpu if self._emulate else None)
        return CProcess(self, command, is_emulated=self._emulate, is_guarded=is_guarded)

    def _command(self, cpu: Cpu | None) -> list[Word]:
        """What starts the program for an emulated CPU, or for this machine."""
        if cpu not in self._commands:
            program = self._folder / f"kernel{len(self._commands)}.exe"
            try:
                command: list[Word] = board_for(cpu).command(program) if cpu else [program]
                self._build(cpu, program)
            except InputError as error:
                raise KernelError(str(error)) from None
            self._commands[cpu] = command
        return self._commands[cpu]

    def _build(self, cpu: Cpu | None, program: Path) -> None:
        entry = self._folder / "entry.c"
        entry.write_text(_ENTRY.format(self._function), encoding="ascii", newline="\n")
        files = [*self._sources, entry, _HARNESS / "harness.c", _HARNESS / ("on_board.c" if cpu else "on_host.c")]
        toolchain = cross_toolchain(cpu) if cpu else host_toolchain()
        try:
            pass_on(toolchain.build(files, program, [f"-I{HEADER.parent}", *self._flags, "-fno-sanitize-recover=all"]))
        except BuildError as log:
            raise KernelError(self._why_not_built(toolchain.compiler[0], str(log))) from None

    def _why_not_built(self, compiler: str, log: str) -> str:
        name = self._function
        if re.search(rf"undefined (reference to|symbol:) \W?{name}\b|\"_{name}\", ref", log):
            declaration = f"int {name}(const micro_rt_layer *, const void *const inputs[], void *const outputs[])"
            return f"{self._file} defines no {declaration}, or makes it static"
        advice = ""
        if self._emulate and re.search(r"san\b|sanitize", log):
            advice = "\nA board has no sanitizer's library. Sanitize without --emulate."
        elif _INTRINSICS.search(log):
            advice = "\nA CPU's own instructions need --emulate, with a --target for a CPU that has them."
        return f"{compiler} cannot build {self._file}:\n{log}{advice}"
