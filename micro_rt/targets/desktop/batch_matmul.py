"""Desktop TFLite's BATCH_MATMUL."""

from dataclasses import replace

import numpy as np

from micro_rt.operators.batch_matmul import adjoints
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.tflm.batch_matmul import OPERATORS


def _avoids_batch_merging_bug(node: Node) -> None:
    """Batches that share one right operand are merged into the left one's rows, even if that is stored transposed."""
    lhs, rhs = node.input(0), node.input(1)
    merges = min(lhs.rank, rhs.rank) > 2 and rhs.shape[-3] == 1 < lhs.shape[-3]
    modelled_only_if(not (merges and adjoints(node)[0]), f"this version mixes up the batches of the adjoint {lhs}")


_ENTRY = replace(inherit(OPERATORS["BATCH_MATMUL"]), run_checks=(_avoids_batch_merging_bug,))

TFLITE_2_14 = {"BATCH_MATMUL": _ENTRY.tuned(per_tensor_product=np.float32)}
