"""TensorFlow Lite Micro with its reference kernels. Each module's ``OPERATORS`` is the table of one family."""

from micro_rt.targets.families import gather
from micro_rt.targets.table import Runtime
from micro_rt.targets.tflm import common, scratch

RUNTIME = Runtime(
    operators=gather(__name__), skipped_assert=common.SKIPPED_ASSERT, allocator="arena", scratch=scratch.REQUESTS
)
