"""The examples of the hazards of compressed constants."""

from tests.support.compressed_models import compressed_dense, compressed_sum
from tests.support.hazard_examples.common import Example

EXAMPLES = {"tflm-compressed-operand": Example(compressed_sum), "no-compression": Example(compressed_dense)}
