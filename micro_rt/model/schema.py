"""Operator names and options, between the generated flatbuffer bindings and plain mappings.

circle's schema extends TFLite's, so its bindings read and write both formats.
"""

import re
import struct
from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import Any

import flatbuffers
import numpy as np
from circle_schema.v0_10 import circle

IDENTIFIERS = {"tflite": b"TFL3", "circle": b"CIR0"}


def _members(enum: type) -> dict[str, int]:
    return {name: value for name, value in vars(enum).items() if not name.startswith("_")}


OPERATOR_CODES = _members(circle.BuiltinOperator.BuiltinOperator)
OPERATOR_NAMES = {code: name for name, code in OPERATOR_CODES.items()}
OPTIONS_CODES = _members(circle.BuiltinOptions.BuiltinOptions)

_TABLES_BY_SPELLING = {name.removesuffix("Options").upper(): name for name in OPTIONS_CODES}
_IRREGULAR_TABLES = {
    "Pool2DOptions": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "ReducerOptions": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "MaximumMinimumOptions": "MAXIMUM MINIMUM",
    "L2NormOptions": "L2_NORMALIZATION",
}
_TABLES_BY_OPERATOR = {name: table for table, names in _IRREGULAR_TABLES.items() for name in names.split()}
NAMED_VALUES = {
    "padding": ("SAME", "VALID"),
    "fused_activation_function": ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"),
}


def options_table(operator_name: str) -> str | None:
    """The name of the table that holds this operator's options, if it has one."""
    return _TABLES_BY_OPERATOR.get(operator_name) or _TABLES_BY_SPELLING.get(operator_name.replace("_", ""))


def new_table(kind: str, /, **fields: object) -> Any:
    """A mutable table of the schema, with its defaults in the fields that are not given."""
    table = getattr(getattr(circle, kind), f"{kind}T")()
    vars(table).update(fields)
    return table


@cache
def _snake_case(name: str) -> str:
    return re.sub("(?=[A-Z])", "_", name).lower()


def options_from_object(source: Any) -> Mapping[str, Any]:
    """An options table as a read-only mapping. An unknown padding or activation stays a number."""
    options = {}
    for field, value in vars(source).items():
        name = _snake_case(field)
        if name in NAMED_VALUES and 0 <= value < len(NAMED_VALUES[name]):
            value = NAMED_VALUES[name][value]
        options[name] = tuple(np.asarray(value).tolist()) if isinstance(value, np.ndarray | list) else value
    return MappingProxyType(options)


def options_to_object(table: str, options: Mapping[str, Any]) -> Any:
    """The inverse of `options_from_object`; fields that ``options`` lacks keep their defaults."""
    result = new_table(table)
    fields = {_snake_case(field): field for field in vars(result)}
    for name, value in options.items():
        if name in NAMED_VALUES and isinstance(value, str):
            value = NAMED_VALUES[name].index(value)
        setattr(result, fields[name], list(value) if isinstance(value, tuple) else value)
    return result


def can_store(table: str, name: str, value: object) -> bool:
    """Whether a value is of the type that this option has in the file."""
    try:
        options_to_object(table, {name: value}).Pack(flatbuffers.Builder())
    except (TypeError, ValueError, OverflowError, struct.error):
        return False
    return value is not None
