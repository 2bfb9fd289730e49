"""onert-micro 2.0 with its mcu PAL. Each module's ``OPERATORS`` is the table of one family."""

from micro_kernels.primitives.cpu import with_tizenrt_libm  # noqa: I001
from micro_rt.targets.advice import convert_to_int8, fix_the_batch_size
from micro_rt.targets.compression import NO_COMPRESSION
from micro_rt.targets.cpus import cpus_of
from micro_rt.targets.declaration import Glue, Option, Runtime, Symbols
from micro_rt.targets.onert_micro import (
    activations, arithmetic, batch_matmul, common, comparisons, control_flow, conversions, in_place, joining, loading,
    movement, normalization, pooling, recurrent, reducers, scalars, scratch, shapes, softmax, transpose_conv, unary,
    weighted,
)  # fmt: skip
from micro_rt.targets.onert_micro.cmsis_pal import CMSIS_PAL
from micro_rt.targets.onert_micro.dynamic_shapes import read_tensor
from micro_rt.targets.options import NO_FMA, PICOLIBC

_OPERATORS = {
    **activations.OPERATORS, **arithmetic.OPERATORS, **batch_matmul.OPERATORS, **comparisons.OPERATORS,
    **control_flow.OPERATORS, **conversions.OPERATORS, **joining.OPERATORS, **movement.OPERATORS,
    **normalization.OPERATORS, **pooling.OPERATORS, **recurrent.OPERATORS, **reducers.OPERATORS, **shapes.OPERATORS,
    **softmax.OPERATORS, **transpose_conv.OPERATORS, **unary.OPERATORS, **weighted.OPERATORS,
}  # fmt: skip
_TIZENRT_LIBM = Option(
    "tizenrt-libm",
    "TizenRT's own libm (CONFIG_LIBM=y) in place of the C library's",
    change_cpu=with_tizenrt_libm,
    fits=lambda cpu: cpu.contracts,
    symbols=Symbols("lib_expi$"),
)
_KERNEL_NAMES = {
    "BATCH_MATMUL": "BatchMatMul", "BATCH_TO_SPACE_ND": "BatchToSpaceND", "GATHER_ND": "GatherND", "GRU": "GRU",
    "L2_NORMALIZATION": "L2Normalize", "SPACE_TO_BATCH_ND": "SpaceToBatchND", "SVDF": "SVDF",
}  # fmt: skip

ONERT_MICRO = Runtime(
    name="onert-micro",
    upstream="onert-micro 2.0.0, mcu PAL, release build, with DEQUANTIZE",
    cpus=cpus_of("arm"),
    options=(NO_FMA, PICOLIBC, _TIZENRT_LIBM, CMSIS_PAL),
    verified=("onert-micro", "onert-micro@cortex-m4", "onert-micro+cmsis-pal"),
    operators={name: in_place.with_in_place_hazard(name, entry) for name, entry in _OPERATORS.items()},
    read_tensor=read_tensor,
    advice=(fix_the_batch_size, convert_to_int8),
    common_checks=(common.ranks_within_limit,),
    common_run_checks=(common.tensors_can_be_allocated, common.weights_are_in_the_model, scalars.no_miscounted_scalars),
    common_hazards=(NO_COMPRESSION,),
    ignored_check=common.IGNORED_CHECK,
    skipped_assert=common.SKIPPED_ASSERT,
    allocator="heap",
    scratch=scratch.REQUESTS,
    runs_in_place=in_place.runs_in_place,
    reads_circle=True,
    conversion_needed=loading.conversion_needed,
    symbols=Symbols(r"_ZN11onert_micro(13OMInterpreter|4core)", kernels=r"_ZZ?NK?11onert_micro"),
    glue=Glue("glue_onert_micro.cc", _KERNEL_NAMES),
)
RUNTIMES = (ONERT_MICRO,)
