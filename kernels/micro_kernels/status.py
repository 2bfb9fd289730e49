"""How a kernel ends: with a status, or with one of two exceptions where C has no status to give."""

from enum import IntEnum


class Status(IntEnum):
    """onert-micro's ``OMStatus``."""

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
    """On these values the C kernel crashes, halts or touches memory that it does not own."""


class OutsideModelError(ArithmeticError):
    """The C code gives a result for these values, but no exact model of it exists here."""
