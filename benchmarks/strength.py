"""Faults caught by aimed and by uniform vectors at equal count: ``python benchmarks/strength.py MODEL...``."""

import sys
import time
from pathlib import Path

import micro_rt
from micro_rt.bundles.c_export import flash_bytes
from micro_rt.runtime.api import program_for
from micro_rt.stimuli.aiming import aimed_vectors, measure
from micro_rt.stimuli.domains import domain_of
from micro_rt.stimuli.seeded import RandomStream
from micro_rt.stimuli.vector_set import make_vectors

UNLIMITED = 1000
"""Enough effort for every vector to meet every fault."""


def main() -> None:
    print("| Model | Vectors | Bytes | Faults | Uniform | Aimed | CPU seconds |\n|---|---|---|---|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        program = program_for(micro_rt.load(path))
        start = time.process_time()
        aimed, _ = aimed_vectors(program)
        seconds, count, random = time.process_time() - start, len(aimed), RandomStream(0, "uniform")
        inputs = []
        for tensor in program.model.inputs:
            domain = domain_of(program.model.main, tensor)
            values = random.uniform(count, *tensor.shape) * (domain.high - domain.low + domain.is_whole)
            inputs.append(domain.typed(domain.low + (values // 1 if domain.is_whole else values), tensor))
        ours, theirs = (measure(program, each, UNLIMITED) for each in (aimed, make_vectors(program, count, 0, inputs)))
        size = flash_bytes(program.model, count)
        print(f"| {path.stem} | {count} | {size:,} | {ours.faults} | {theirs.caught} | {ours.caught} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
