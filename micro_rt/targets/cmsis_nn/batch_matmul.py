"""CMSIS-NN's BATCH_MATMUL, which stops at rank 4."""

from dataclasses import replace

from micro_rt.targets.checks import input_rank
from micro_rt.targets.tflm.batch_matmul import OPERATORS

_REFERENCE = OPERATORS["BATCH_MATMUL"]

LIBRARY = {"BATCH_MATMUL": replace(_REFERENCE, checks=(input_rank(0, 2, 4), input_rank(1, 2, 4), *_REFERENCE.checks))}
