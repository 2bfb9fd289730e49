"""The user's cross compiler, set up to build a whole program for an emulated board."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import InputError
from micro_rt.toolchains.boards import BOARD_CODE, Board, board_for
from micro_rt.toolchains.host import Word, run_to_end
from micro_rt.toolchains.toolchain import Toolchain, words_in


def cross_toolchain(cpu: Cpu) -> Toolchain:
    """``$CC`` if that is clang or a GCC for this CPU, or else the GCC on the path. The sources must define ``main``.

    It contracts floats as the compiler does by default, unless the CPU says that it must not.
    """
    board, named = board_for(cpu), words_in("CC")
    flags: list[Word] = ["-O2", *board.cpu_flags, *([] if cpu.contracts else ["-ffp-contract=off"]), f"-I{BOARD_CODE}"]
    flags += [BOARD_CODE / board.architecture.start_up, BOARD_CODE / "system.c"]
    flags += [f"-Wl,--defsym=board_boot={board.boot:#x},--defsym=board_ram={board.ram:#x},--gc-sections"]
    flags += ["-T", BOARD_CODE / "board.ld"]
    if named and "clang" in _answer(named, "--version"):
        return Toolchain(named, [*flags, *_clang_flags(board), *words_in("CFLAGS")])
    is_cross = named and re.fullmatch(rf"{cpu.architecture}.*-(eabi|elf)", _answer(named, "-dumpmachine"))
    gcc, library = _gcc(board, named if is_cross else ())
    return Toolchain(gcc, [*flags, *library, "-nostartfiles", *words_in("CFLAGS")])


def _gcc(board: Board, named: Sequence[str] = ()) -> tuple[Sequence[str], list[str]]:
    """The command, and the flags for its C library: the one that it comes with, or else picolibc."""
    tools = board.architecture
    remedy = f"On Debian or Ubuntu: apt install {tools.gcc_packages}"
    if not (gcc := named or ([found] if (found := tools.find_gcc()) else [])):
        raise InputError(f"{tools.gcc_names[0]} is missing. {remedy}")
    for file, flags in ("libc.a", []), ("picolibc.specs", ["--specs=picolibc.specs"]):
        if Path(_answer(gcc, *board.cpu_flags, f"-print-file-name={file}")).is_absolute():
            return gcc, flags
    raise InputError(f"{gcc[0]} has no C library. {remedy}")


def _clang_flags(board: Board) -> list[str]:
    """clang comes without a C library for boards, so it borrows GCC's, with the linker that goes with it."""
    gcc, library = _gcc(board)
    ask = [*gcc, *board.cpu_flags, *library]
    header = next(word for word in _answer(ask, "-M", "-xc", "-", "-include", "ctype.h").split() if "ctype.h" in word)
    folders = [word for word in shlex.split(_answer(ask, "-###", "none.o")) if word.startswith("-L")]
    linker = _answer(gcc, "-print-prog-name=ld")
    return [
        *("-isystem", str(Path(header).parent), f"--ld-path={linker}", "-nostdlib", *folders),
        *("-Wl,--no-warn-execstack,--start-group", "-lm", "-lc", "-lgcc", "-Wl,--end-group"),
        *board.architecture.clang_flags,
    ]


def _answer(compiler: Sequence[str], *question: str) -> str:
    try:
        return run_to_end([*compiler, *question], merged=True).text.strip()
    except OSError as error:
        raise InputError(f"cannot run the C compiler {compiler[0]}: {error.strerror}") from None
