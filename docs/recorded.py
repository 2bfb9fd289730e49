"""The table of what ``golden/`` has recorded on each target, from which reports say "verified"."""

from collections import defaultdict
from collections.abc import Iterator

from micro_rt.targets.recorded import use_of
from tests.support.recordings import RECORDINGS

_CMSIS_GLUE = {
    "ADD", "AVERAGE_POOL_2D", "BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "MAXIMUM",
    "MAX_POOL_2D", "MINIMUM", "MUL", "PAD", "PADV2", "SOFTMAX", "SVDF", "TRANSPOSE", "TRANSPOSE_CONV",
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
}  # fmt: skip
"""Only these kernels were compiled for the Cortex-M55 in its recordings. GCC may vectorize the others' floats."""


def recorded_table() -> Iterator[str]:
    """A branch may never have run, and a failure is certain to be an operator's only where that is alone."""
    targets_of = defaultdict(set)
    for case in RECORDINGS.values():
        graph = case.model().main
        for has_result, verdicts in ((True, ("exact", "quirk")), (False, ("refused", "undefined"))):
            targets = {target for target, verdict in case.verdicts.items() if verdict.startswith(verdicts)}
            for operator in graph.operators if targets and (has_result or len(graph.operators) == 1) else ():
                use = use_of(graph, operator, has_result=has_result)
                is_m55_code = "float32" not in use or operator.key in _CMSIS_GLUE
                targets_of[use] |= {each for each in targets if is_m55_code or "cortex-m55" not in each}
    names = sorted(set().union(*targets_of.values()))
    yield "# `make docs` writes this table from golden/. It has a column for each of these targets:"
    yield " ".join(names)
    for use, targets in sorted(targets_of.items()):
        yield "".join("x" if name in targets else "." for name in names) + f" {use}"
