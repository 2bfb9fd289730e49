"""onert-micro 2.0 with its mcu PAL. Each module's ``OPERATORS`` is the table of one family."""

from micro_rt.targets.families import adjusted, gather
from micro_rt.targets.onert_micro import common, scratch
from micro_rt.targets.onert_micro.in_place import with_in_place_hazard
from micro_rt.targets.onert_micro.scalars import scalars_are_counted
from micro_rt.targets.table import Runtime

RUNTIME = Runtime(
    operators=adjusted(gather(__name__), with_in_place_hazard),
    common_checks=(common.fits_fixed_arrays,),
    common_run_checks=(common.tensors_can_be_allocated, scalars_are_counted),
    ignored_check=common.IGNORED_CHECK,
    skipped_assert=common.SKIPPED_ASSERT,
    allocator="heap",
    scratch=scratch.REQUESTS,
)
