"""Desktop TFLite passes shapes into subgraphs, and creates a variable when it is first assigned."""

from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.tflm.control_flow import OPERATORS

LITERT = {
    **{name: inherit(OPERATORS[name]).tuned(same_shapes=True) for name in ("IF", "WHILE")},
    **{name: inherit(OPERATORS[name]).tuned(allocated_ahead=False) for name in ("READ_VARIABLE", "ASSIGN_VARIABLE")},
}
