"""``micro-rt targets``."""

import click

from micro_kernels.primitives.cpu import CPUS
from micro_rt.cli import options, terminal
from micro_rt.targets.names import BUILDS, CORTEX_M_CAVEAT, VERIFIED, options_of, target_names
from micro_rt.targets.options import OPTIONS


@click.command("targets", cls=options.Command)
@options.as_json
def command(as_json: bool) -> None:
    """List the runtimes, CPUs and options, and what is verified."""
    if as_json:
        terminal.print_json(_record())
    else:
        _show()


def _record() -> dict[str, object]:
    return {
        "runtimes": [{"name": name, "upstream": build.upstream, "cpus": build.cpus} for name, build in BUILDS.items()],
        "cpus": [
            {"name": name, "fused_multiply_add": cpu.contracts, "libm": cpu.libm.name, "casts": cpu.casts.value}
            for name, cpu in CPUS.items()
        ],
        "options": [
            {"name": name, "meaning": option.meaning, "runtimes": list(option.changes)}
            for name, option in OPTIONS.items()
        ],
        "targets": [{"name": name, "verified": name in VERIFIED} for name in target_names()],
        "caveat": CORTEX_M_CAVEAT,
    }


def _show() -> None:
    terminal.say("A target is RUNTIME[@CPU][+OPTION...], such as cmsis-nn@cortex-m4.")
    terminal.heading("Runtimes")
    terminal.table(["", ""], [(name, build.upstream) for name, build in BUILDS.items()])
    terminal.heading("CPUs")
    terminal.table(
        ["", "multiply-add", "libm", "casts"],
        [(name, "fused" if cpu.contracts else "apart", cpu.libm.name, cpu.casts.value) for name, cpu in CPUS.items()],
    )
    terminal.heading("Options")
    terminal.table(["", ""], [(name, f"{option.meaning}. For {_offers(name)}.") for name, option in OPTIONS.items()])
    terminal.heading("Verified against recordings, or derived from source")
    terminal.table(["", *CPUS], [(runtime, *(_standing(runtime, cpu) for cpu in CPUS)) for runtime in BUILDS])
    with_options = ", ".join(sorted(name for name in VERIFIED if "+" in name))
    terminal.say(f"With options, these are verified and the rest derived: {with_options}", indent=2)
    terminal.say(CORTEX_M_CAVEAT, indent=2)


def _standing(runtime: str, cpu: str) -> str:
    if cpu not in BUILDS[runtime].cpus:
        return "-"
    return "verified" if f"{runtime}@{cpu}".removesuffix("@host") in VERIFIED else "derived"


def _offers(option: str) -> str:
    runtimes = OPTIONS[option].changes
    cpus = [cpu for cpu in CPUS if any(option in options_of(runtime, cpu) for runtime in runtimes)]
    return ", ".join(runtimes) + ("" if len(cpus) == len(CPUS) else f" on {', '.join(cpus)}")
