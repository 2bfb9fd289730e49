"""The runtime, the options and the C library that a firmware's symbols show."""

import re

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import InputError, NotModelledError
from micro_rt.files.elf import Elf
from micro_rt.readers.firmware.findings import Findings
from micro_rt.targets.declaration import Option, Runtime, Symbols
from micro_rt.targets.names import all_runtimes

_MATHS = r"(exp|expf|expm1f|logf|tanhf|sinf|cosf)(@|$)"
"""The functions whose results differ between C libraries."""
_GLIBC = "glibc", r"__libc_start_main@+GLIBC|_IO_2_1_stdout_|_dl_relocate_static_pie"
_NEWLIB = "newlib", r"_impure_ptr$|_impure_data$|__ieee754_(exp|log)f?$|__fdlib_version$"
_LINK_TIME_OPTIMIZED = r".*\.(lto_priv|llvm)\.\d"


def first_match(elf: Elf, pattern: str) -> str | None:
    """The name of a symbol that begins as the pattern says: the shortest, as that is the easiest to read."""
    matches = re.compile(pattern).match
    found = min((each for each in elf.symbols if matches(each.name)), key=lambda each: len(each.name), default=None)
    return found.plain_name if found else None


def runtimes_in(elf: Elf, findings: Findings) -> list[Runtime]:
    """The runtime that explains the most symbols, and then those that look the same."""
    shown = {runtime: names for runtime in all_runtimes() if (names := _shown(elf, runtime.symbols))}
    if not shown:
        known = ", ".join(_first_of_their_kind(all_runtimes()))
        raise InputError(f"its symbols are not those of {known}")
    best = [runtime for runtime in shown if not any(_required(runtime) < _required(other) for other in shown)]
    if len(rivals := _first_of_their_kind(best)) > 1:
        raise InputError(f"it links {' and '.join(rivals)}. Name the one that runs the model")
    assert best[0].symbols
    for library, pattern in best[0].symbols.unmodelled.items():
        if symbol := first_match(elf, pattern):
            raise NotModelledError(f"the firmware links {library} ({symbol}), whose kernels are not modelled")
    findings.evidence["runtime"] = f"{best[0].name}, by {' and '.join(shown[best[0]])}"
    if first_match(elf, _LINK_TIME_OPTIMIZED):
        findings.doubts.append("link-time optimization may have inlined the symbols of a kernel library")
    return best


def options_in(elf: Elf, offered: list[Option], cpu: Cpu, findings: Findings) -> list[Option]:
    """The options whose symbols are there. Those that change the maths library tell the C library."""
    shown = {option: " and ".join(names) for option in offered if (names := _shown(elf, option.symbols))}
    libraries = [option for option in shown if option.change_cpu(cpu).libm is not cpu.libm]
    for option in shown:
        findings.evidence["C library" if option in libraries else "kernels"] = f"+{option.name}, by {shown[option]}"
    usual, pattern = _GLIBC if cpu.architecture == "x86-64" else _NEWLIB
    symbol = first_match(elf, pattern)
    if not libraries:
        findings.evidence["C library"] = f"{usual}, by {symbol}" if symbol else "unknown"
    if not (cpu.floats_are_modelled and first_match(elf, _MATHS)):
        return list(shown)
    findings.unseen.append("the C library's version")
    if not (libraries or symbol):
        findings.doubts.append(f"no symbol shows the C library. Unless it is {usual}, functions such as expf differ")
    elif len(libraries) > 1 or (libraries and symbol):
        findings.doubts.append("there are symbols of two C libraries, so functions such as expf may be the other's")
    return list(shown)


def _shown(elf: Elf, symbols: Symbols | None) -> list[str]:
    """A name for each required pattern, or nothing unless the firmware fits."""
    if symbols is None or (symbols.excluded and first_match(elf, symbols.excluded)):
        return []
    names = [name for pattern in symbols.required if (name := first_match(elf, pattern))]
    return names if len(names) == len(symbols.required) else []


def _required(runtime: Runtime) -> frozenset[str]:
    return frozenset(runtime.symbols.required if runtime.symbols else ())


def _first_of_their_kind(runtimes: list[Runtime]) -> list[str]:
    firsts: dict[frozenset[str], str] = {}
    for runtime in runtimes:
        firsts.setdefault(_required(runtime), runtime.name)
    return [name for required, name in firsts.items() if required]
