"""The softmaxes of onert-micro and of TFLM. The type of the params chooses among them."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from micro_kernels.api.arguments import integer, integers, reals, signed
from micro_kernels.api.requantization import rounding_named
from micro_kernels.operators import fixed_point_softmax, float_softmax, table_softmax
from micro_kernels.operators.float_softmax import SoftmaxParams
from micro_kernels.operators.softmax_stages import stages_of
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN, widen
from micro_kernels.primitives.requantize import DOUBLE_ROUNDING, SINGLE_ROUNDING, Multiplier, quantize_multiplier
from micro_kernels.status import OutsideModelError, Status, UndefinedBehaviourError

_ROUNDINGS = DOUBLE_ROUNDING, SINGLE_ROUNDING
_TABLE_ENTRIES = 513


@dataclass(frozen=True)
class TflmInt8SoftmaxParams:
    """The params of TFLM's int8 softmax, which are also the arguments of ``arm_softmax_s8``."""

    input_multiplier: int
    input_left_shift: int
    diff_min: int
    rounding: str = "double"

    def __post_init__(self) -> None:
        self._for_kernel()

    @classmethod
    def from_scale(cls, input_scale: float, beta: float = 1.0, *, rounding: str = "double") -> Self:
        """What TFLM prepares for a layer. The input's zero point does not matter."""
        try:
            table = fixed_point_softmax.exponential_of(
                _product(input_scale, beta), rounding_named(rounding, _ROUNDINGS)
            )
        except UndefinedBehaviourError as error:
            raise ValueError(str(error)) from None
        return cls(int(table.input_multiplier.mantissa), int(table.input_multiplier.exponent), table.diff_min, rounding)

    def _for_kernel(self) -> fixed_point_softmax.FixedPointSoftmaxParams:
        multiplier = _input_multiplier(self, least_shift=0)
        diff_min = integer("diff_min", self.diff_min, INT32_MIN, 0)
        if max(diff_min, -255) << int(multiplier.exponent) < INT32_MIN:
            raise ValueError(f"diff_min {diff_min} overflows int32 when it is shifted left by {multiplier.exponent}")
        return fixed_point_softmax.FixedPointSoftmaxParams(fixed_point_softmax.Exponential(multiplier, diff_min))


@dataclass(frozen=True)
class TflmInt16SoftmaxParams:
    """The params of TFLM's int16 softmax, which interpolates in two tables of 513 int16 entries."""

    input_multiplier: int
    input_left_shift: int
    exp_lut: tuple[int, ...] = field(repr=False)
    one_over_one_plus_x_lut: tuple[int, ...] = field(repr=False)
    rounding: str = "double"
    saturates: bool = True
    """Whether the normalised sum and the result saturate to int16. In CMSIS-NN's ``arm_softmax_s16`` they wrap."""

    def __post_init__(self) -> None:
        checked = self._for_kernel()
        for name in ("exp_lut", "one_over_one_plus_x_lut"):
            object.__setattr__(self, name, tuple(getattr(checked, name).tolist()))

    @classmethod
    def from_scale(cls, input_scale: float, beta: float = 1.0, *, rounding: str = "double", cpu: Cpu = HOST) -> Self:
        """What TFLM prepares for a layer. It fills the tables in float32, so they depend on the CPU."""
        real = _product(input_scale, beta) / table_softmax.EXPONENT_STEP
        try:
            multiplier = quantize_multiplier(real, rounding_named(rounding, _ROUNDINGS))
        except UndefinedBehaviourError as error:
            raise ValueError(f"beta * input_scale is too large: {error}") from None
        exp, inverse = map(tuple, table_softmax.softmax_tables(np.dtype(np.float32), _checked_cpu(cpu)))
        return cls(int(multiplier.mantissa), int(multiplier.exponent), exp, inverse, rounding)

    def _for_kernel(self) -> table_softmax.TableSoftmaxParams:
        tables = {name: signed(name, getattr(self, name), 16) for name in ("exp_lut", "one_over_one_plus_x_lut")}
        for name, table in tables.items():
            if table.shape != (_TABLE_ENTRIES,):
                raise ValueError(f"{name} must have {_TABLE_ENTRIES} entries, not the shape {table.shape}")
        if tables["exp_lut"].min() < 0 or not tables["exp_lut"][-2:].all():
            raise ValueError(
                "exp_lut must have no negative entry and end in positive ones, so that each sum is positive"
            )
        multiplier = _input_multiplier(self, least_shift=-31)
        return table_softmax.TableSoftmaxParams(multiplier, **tables, saturates=bool(self.saturates))


_Params: TypeAlias = SoftmaxParams | TflmInt8SoftmaxParams | TflmInt16SoftmaxParams
_TYPES = {TflmInt8SoftmaxParams: ("int8", ("int8", "int16")), TflmInt16SoftmaxParams: ("int16", ("int16",))}
"""The input's type, and the output's possible ones."""


def softmax(params: _Params, input: Array, output: Array, cpu: Cpu = HOST) -> Status:
    """Write ``exp(beta * (x - max x)) / sum`` for each row of ``input`` to ``output``, as ``cpu`` computes it.

    With `SoftmaxParams` the arrays are both float32, or any pair of int8, uint8 and int16, and hold ``num_rows *
    row_size`` elements or a multiple. With TFLM's params they have one shape, whose last axis is a row.

    Returns:
        ``OK``, ``UNSUPPORTED_TYPE``, or ``FAILED_CHECK_CONDITION``, whose reason `softmax_stages` gives; nothing is
        written then. A float row that sums to zero gives ``UNKNOWN_ERROR``, is zeroed, and is the last one written.
    """
    if not isinstance(params, TflmInt8SoftmaxParams | TflmInt16SoftmaxParams):
        return float_softmax.softmax(params, input, output, cpu)
    source, targets = _TYPES[type(params)]
    are_arrays = isinstance(input, np.ndarray) and isinstance(output, np.ndarray)
    if not (are_arrays and input.dtype.name == source and output.dtype.name in targets):
        return Status.UNSUPPORTED_TYPE
    if input.shape != output.shape:
        return Status.FAILED_CHECK_CONDITION
    try:
        output[...] = softmax_stages(params, input, output.dtype, cpu)["output"]
    except ValueError:
        return Status.FAILED_CHECK_CONDITION
    return Status.OK


def softmax_stages(params: _Params, x: ArrayLike, dtype: DTypeLike | None = None, cpu: Cpu = HOST) -> dict[str, Array]:
    """Every intermediate array of a softmax by name, in order. The last is ``output``, of type ``dtype``.

    A row is the last axis of ``x``, and what has one value per row keeps that axis. ``dtype`` defaults to the
    input's type, which a list of codes for `SoftmaxParams` does not have.
    """
    if isinstance(params, SoftmaxParams):
        rows, dtype = _onert_micro_rows(params, x, dtype)
    elif isinstance(params, TflmInt8SoftmaxParams | TflmInt16SoftmaxParams):
        source, targets = _TYPES[type(params)]
        rows = signed("x", x, np.iinfo(source).bits).astype(source)
        dtype = _output_type(source if dtype is None else dtype, targets)
    else:
        raise TypeError(f"params must be the params of a softmax, not {type(params).__name__}")
    if not (rows.ndim and rows.shape[-1]):
        raise ValueError(f"x must have rows of at least one value, not the shape {rows.shape}")
    for_kernel = params if isinstance(params, SoftmaxParams) else params._for_kernel()
    try:
        stages = stages_of(for_kernel, rows, dtype, _checked_cpu(cpu))
    except (UndefinedBehaviourError, OutsideModelError) as error:
        raise ValueError(str(error)) from None
    return stages | {"output": stages["output"].astype(dtype)}


def _onert_micro_rows(params: SoftmaxParams, x: ArrayLike, dtype: DTypeLike | None) -> tuple[Array, np.dtype[Any]]:
    rows = np.asarray(x)
    if dtype is None and rows.dtype.kind in "iu" and rows.itemsize > 2:
        raise TypeError("give the output's type for these integers, such as dtype='int16'")
    default = np.float32 if rows.dtype.kind == "f" else rows.dtype
    dtype = _output_type(default if dtype is None else dtype, ("float32", "int8", "uint8", "int16"))
    if dtype.kind != "f":
        rows = integers("x", x, -(2**15), 2**15 - 1).astype(np.int16)
    elif rows.dtype.kind != "f":
        raise TypeError(f"x must be floats for a float32 output, not {rows.dtype}")
    if rows.shape[-1:] != (params.row_size,):
        raise ValueError(f"the last axis of x must be row_size, {params.row_size}, but its shape is {rows.shape}")
    if not float_softmax.describes(params, 0):
        raise ValueError(f"a field does not fit its C type: {params}")
    return rows.astype(np.float32) if dtype.kind == "f" else rows, dtype


def _output_type(dtype: DTypeLike, allowed: tuple[str, ...]) -> np.dtype[Any]:
    if (name := np.dtype(dtype).name) not in allowed:
        raise TypeError(f"the output of this softmax is {' or '.join(allowed)}, not {name}")
    return np.dtype(name)


def _checked_cpu(cpu: object) -> Cpu:
    if not isinstance(cpu, Cpu):
        raise TypeError(f"cpu must be one of CPUS, such as CPUS['cortex-m4'], not {cpu!r}")
    return cpu


def _product(input_scale: float, beta: float) -> float:
    """A model stores both as float32, and TFLM multiplies them as doubles."""
    factors = [reals("input_scale", input_scale), reals("beta", beta)]
    if any(each.size != 1 or each > np.finfo(np.float32).max for each in factors):
        raise ValueError(f"input_scale and beta must each be one float32, not {input_scale!r} and {beta!r}")
    scale, factor = (each.astype(np.float32).item() for each in factors)
    return float(scale * factor)


def _input_multiplier(params: TflmInt8SoftmaxParams | TflmInt16SoftmaxParams, least_shift: int) -> Multiplier:
    rounding = rounding_named(params.rounding, _ROUNDINGS)
    mantissa = integer("input_multiplier", params.input_multiplier, 0, INT32_MAX)
    exponent = integer("input_left_shift", params.input_left_shift, least_shift, rounding.largest_exponent)
    return Multiplier.of(widen(mantissa), widen(exponent), rounding)
