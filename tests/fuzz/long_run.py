"""Fuzz one reader at length, on Linux: ``python -m tests.fuzz.long_run model --cases 100000``.

A fault is any exception but a MicroRtError, any warning but a hazard's, or a case that outruns a guard. It is saved
under --faults, as is the case that was running if the process dies. Give such files to run them again.
"""

import argparse
import contextlib
import faulthandler
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import zlib
from collections import Counter
from pathlib import Path

_REPORT_EVERY = 50_000


class Overtime(BaseException):
    """No handler in micro-rt catches it."""


class Campaign:
    """Runs cases under the guards, and counts what becomes of them."""

    def __init__(self, reader, scratch, arguments):
        self.reader, self.scratch, self.arguments = reader, scratch, arguments
        self.tally, self.places, self.slowest = Counter(), set(), 0.0
        self.running = arguments.faults / f"{arguments.reader}-running-{os.getpid()}"
        self.file = os.open(self.running, os.O_WRONLY | os.O_CREAT)

    def attempt(self, case):
        os.ftruncate(self.file, os.pwrite(self.file, case, 0))
        start = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_PROF, self.arguments.seconds)
            self.tally[self.reader.attempt(case, self.scratch)] += 1
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, Overtime) as fault:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self.record(case, fault)
        self.slowest = max(self.slowest, time.process_time() - start)
        if self.tally.total() == self.arguments.cases:
            self.running.unlink()
        if self.tally.total() == self.arguments.cases or self.tally.total() % _REPORT_EVERY == 0:
            self.report()

    def record(self, case, fault):
        """Each place in the code is shown once."""
        self.tally["faults"] += 1
        frames = traceback.extract_tb(fault.__traceback__)
        own = [(each.filename, each.lineno) for each in frames if "micro_" in each.filename]
        if (place := (type(fault), own[-1] if own else str(fault)[-60:])) not in self.places:
            self.places.add(place)
            path = self.arguments.faults / f"{self.arguments.reader}-{zlib.crc32(case):08x}"
            path.write_bytes(case)
            print(path, "".join(traceback.format_exception(fault, limit=-5)), sep="\n", flush=True)

    def report(self):
        counts = ", ".join(f"{self.tally[kind]:,} {kind}" for kind in ("refused", "loaded", "run", "faults"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        costs = f"{time.process_time():.0f} s of CPU, slowest case {self.slowest:.2f} s, peak {peak} MiB"
        print(f"{self.arguments.reader}: {self.tally.total():,} cases: {counts}; {costs}", flush=True)


def guide(campaign, dice):
    """libFuzzer keeps the cases that reach new code and mutates them on. One case in four is a fresh one of ours."""
    import atheris

    def mutate(data, most_bytes, _seed):
        fresh = len(data) < 8 or dice.random() < 0.25
        return campaign.reader.damaged(dice)[:most_bytes] if fresh else atheris.Mutate(data, most_bytes)

    def attempt(case):
        campaign.attempt(case)
        if campaign.tally.total() == campaign.arguments.cases:
            os._exit(bool(campaign.tally["faults"]))  # libFuzzer never returns

    flags = ["-max_len=8192", "-len_control=0", "-verbosity=0", f"-seed={campaign.arguments.seed + 1}"]
    atheris.Setup([sys.argv[0], *flags], attempt, custom_mutator=mutate)
    atheris.Fuzz()


def instrumented():
    """A context in which micro-rt is imported with counters on its branches."""
    import atheris

    return atheris.instrument_imports(include=["micro_rt", "micro_kernels"])


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", help="model, jit, commands, c-array, dump or bundle")
    parser.add_argument("files", nargs="*", type=Path, help="saved cases to run instead of new ones")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--guided", action="store_true", help="steer by coverage (needs atheris)")
    parser.add_argument("--shrink", type=int, default=100, help="divide the limits on size and work by this")
    parser.add_argument("--seconds", type=float, default=3, help="CPU time that one case may take")
    parser.add_argument("--gigabytes", type=float, default=2, help="address space that the process may take")
    parser.add_argument("--faults", type=Path, default=Path("build/fuzz"))
    return parser.parse_args()


def main():
    def interrupt(*_):
        raise Overtime(f"more than {arguments.seconds} s")

    arguments = parse_arguments()
    arguments.cases = len(arguments.files) or arguments.cases
    arguments.faults.mkdir(parents=True, exist_ok=True)
    faulthandler.enable()
    signal.signal(signal.SIGPROF, interrupt)
    resource.setrlimit(resource.RLIMIT_AS, (int(arguments.gigabytes * 2**30),) * 2)
    with instrumented() if arguments.guided else contextlib.nullcontext():
        from tests.fuzz.readers import READERS, shrunken_limits
    os.environ.update(shrunken_limits(arguments.shrink))
    with tempfile.TemporaryDirectory(dir=arguments.faults) as scratch:
        campaign, dice = Campaign(READERS[arguments.reader], Path(scratch), arguments), random.Random(arguments.seed)
        if arguments.guided:
            guide(campaign, dice)
        fresh = (campaign.reader.damaged(dice) for _ in range(arguments.cases))
        for case in map(Path.read_bytes, arguments.files) if arguments.files else fresh:
            campaign.attempt(case)
    return int(bool(campaign.tally["faults"]))


if __name__ == "__main__":
    sys.exit(main())
