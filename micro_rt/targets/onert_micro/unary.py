"""onert-micro's unary maths, all of it in float32."""

from micro_rt.operators.unary import configure_unquantized
from micro_rt.targets.checks import same_shape
from micro_rt.targets.onert_micro.common import siso
from micro_rt.targets.table import Support

_NAMES = ("ABS", "CEIL", "COS", "EXP", "FLOOR", "LOG", "NEG", "ROUND", "RSQRT", "SIN", "SQRT", "SQUARE", "TANH")

OPERATORS = dict.fromkeys(_NAMES, Support(configure_unquantized, "float32", checks=(siso,), asserts=(same_shape,)))
