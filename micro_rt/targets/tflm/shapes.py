"""TFLM's operators on shapes."""

from micro_rt.operators.shapes import configure_copy
from micro_rt.targets.checks import arity, same_size, same_type
from micro_rt.targets.table import ANY_TYPE, Support

OPERATORS = {"RESHAPE": Support(configure_copy, ANY_TYPE, checks=(arity(1, 2), same_type, same_size))}
