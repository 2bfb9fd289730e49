"""The report of ``targets``."""

from collections.abc import Iterator

from micro_kernels.primitives.cpu import CPUS, Cpu
from micro_rt.reports.report import Block, Heading, Report, Table, Text
from micro_rt.targets.cpus import ALIASES
from micro_rt.targets.declaration import Option, Runtime
from micro_rt.targets.names import all_runtimes, parse_target, target_names

_CAVEAT = (
    "A model is verified on such a target if each of its operators and types is recorded there; `inspect` tells. "
    "Cortex-M and RISC-V results were recorded under QEMU with GCC 12.2, not on silicon. On cortex-m55, float "
    "operators that CMSIS-NN's glue does not hold are derived."
)


class TargetsReport(Report):
    """The runtimes, CPUs and options, and which targets are verified."""

    def blocks(self) -> Iterator[Block]:
        runtimes = all_runtimes()
        cpus = _cpus(runtimes)
        yield Text("A target is RUNTIME[@CPU][+OPTION...], such as cmsis-nn@cortex-m4.")
        yield Heading("Runtimes")
        yield Table(["", ""], [(each.name, each.upstream) for each in runtimes])
        yield Heading("CPUs")
        yield Table(["", "multiply-add", "libm", "casts", "also stands for"], list(map(_cpu_row, cpus.values())))
        yield Heading("Options")
        yield Table(["", ""], [(option.name, _describe(option, names, cpus)) for option, names in _offers(runtimes)])
        yield Heading("Verified against recordings, or derived from source")
        yield Table(["", "verified", "derived"], [(each.name, *_standing(each)) for each in runtimes])
        with_options = ", ".join(name for each in runtimes for name in each.verified if "+" in name)
        yield Text(f"With options, these are verified and the rest derived: {with_options}", indent=2)
        yield Text(_CAVEAT, indent=2)

    def record(self) -> dict[str, object]:
        runtimes = all_runtimes()
        return {
            "runtimes": [{"name": each.name, "upstream": each.upstream, "cpus": list(each.cpus)} for each in runtimes],
            "cpus": [
                {"name": name, "fused_multiply_add": cpu.contracts, "libm": cpu.libm.name, "casts": cpu.casts.value}
                for name, cpu in CPUS.items()
            ],
            "cpu_aliases": ALIASES,
            "options": [
                {"name": option.name, "meaning": option.meaning, "runtimes": names}
                for option, names in _offers(runtimes)
            ],
            "targets": [{"name": name, "verified": parse_target(name).verified} for name in target_names()],
            "caveat": _CAVEAT,
        }


def _cpus(runtimes: list[Runtime]) -> dict[str, Cpu]:
    return {**CPUS, **{name: cpu for each in runtimes for name, cpu in each.cpus.items()}}


def _cpu_row(cpu: Cpu) -> tuple[str, ...]:
    floats = ("fused" if cpu.contracts else "apart", cpu.libm.name, cpu.casts.value)
    aliases = ", ".join(alias for alias, name in ALIASES.items() if name == cpu.name)
    return cpu.name, *(floats if cpu.floats_are_modelled else ("-", cpu.libm.name, "-")), aliases


def _standing(runtime: Runtime) -> tuple[str, str]:
    """The CPUs on which it is verified, and the others."""
    verified = [cpu for cpu in runtime.cpus if parse_target(f"{runtime.name}@{cpu}").verified]
    return ", ".join(verified), ", ".join(cpu for cpu in runtime.cpus if cpu not in verified)


def _offers(runtimes: list[Runtime]) -> list[tuple[Option, list[str]]]:
    """Each option once, with the runtimes that offer it."""
    offers: dict[str, tuple[Option, list[str]]] = {}
    for runtime in runtimes:
        for option in runtime.options:
            offers.setdefault(option.name, (option, []))[1].append(runtime.name)
    return list(offers.values())


def _describe(option: Option, runtimes: list[str], cpus: dict[str, Cpu]) -> str:
    offered = {name for runtime in runtimes for name in parse_target(runtime).runtime.cpus}
    fitting = [name for name, cpu in cpus.items() if name in offered and option.fits(cpu)]
    where = "" if len(fitting) == len(offered) else f" on {', '.join(fitting)}"
    return f"{option.meaning}. For {', '.join(runtimes)}{where}."
