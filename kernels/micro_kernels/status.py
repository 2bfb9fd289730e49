"""A kernel's outcomes: a status, or one of two exceptions for cases that have no status in C."""

from enum import IntEnum


class Status(IntEnum):
    """A kernel's return code: onert-micro's ``OMStatus``."""

    OK = 0
    UNSUPPORTED_TYPE = 1
    UNSUPPORTED_QUANTIZATION_TYPE = 2
    UNSUPPORTED_ACTIVATION = 3
    UNSUPPORTED_OP = 4
    UNKNOWN_ERROR = 5
    MODEL_NOT_IMPORT = 6
    FAILED_CHECK_CONDITION = 7
    NO_QUANTIZATION = 8
    UNSUPPORTED_DYNAMIC_SHAPE_CASE = 9
    FAIL_READ_WOF_FILE = 10
    FAIL_READ_CHECKPOINT_FILE = 11
    CMSIS_NN_ERROR = 12


class UndefinedBehaviourError(ArithmeticError):
    """An input on which the C kernel crashes, halts or accesses memory out of bounds."""


class OutsideModelError(ArithmeticError):
    """An input for which the C kernel gives a result that is not modelled exactly."""
