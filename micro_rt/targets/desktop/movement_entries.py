"""Table entries for the desktop runtimes' data-movement and shape operators."""

from collections.abc import Callable
from functools import wraps

from micro_rt.errors import NotModelledError
from micro_rt.operators.call import Call
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.targets.checks import same_quantization, when
from micro_rt.targets.desktop.common import not_modelled_on_failure
from micro_rt.targets.table import Check, Support
from micro_rt.targets.tflm.common import symmetric_int16

ALL_TYPES = "float32 int8 uint8 int16 int32 int64 bool"
INDEX_TYPES = "int32 int64"
KEEPS_QUANTIZATION = (when("int8 uint8 int16", same_quantization), symmetric_int16)


def movement_entry(
    configure: Callable[..., Call],
    types: str,
    *needs: Check,
    operands: tuple[int, ...] = (),
    refusal: Check | None = None,
    main_input: int = 0,
) -> Support:
    """A failed check in ``needs`` means "not modelled". They and ``refusal`` see the values of the ``operands``."""

    @wraps(configure)
    def configure_checked(node: Node, **settings: object) -> Call:
        for check in needs:
            not_modelled_on_failure(check)(node)
        if refusal:
            refusal(node)
        return not_modelled_on_failure(configure)(node, **settings)

    return Support(
        with_dynamic_operands(configure_checked, *operands), types, main_input=main_input, other_types=NotModelledError
    )


def has_one_axis(node: Node) -> None:
    modelled_only_if(node.input(1).size == 1, f"expected one axis, got {node.input(1).size}")
