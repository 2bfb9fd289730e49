"""What must happen to a model's file before a runtime can load it."""

from circle_schema.v0_10 import circle

from micro_rt.model.graph import Model
from micro_rt.targets.names import Target


def conversion_needed(model: Model, target: Target) -> str | None:
    """A sentence for the user, if the predictions hold for the model but the firmware cannot take this very file."""
    if target.runtime_name == "onert-micro" and model.format == "tflite" and _has_only_old_codes(model):
        return (
            "Convert this .tflite to .circle (tflite2circle) before onert-micro loads it: it has only the old 8-bit "
            "operator codes, so onert-micro reads each operator as ADD. The predictions are for the converted model."
        )
    return None


def _has_only_old_codes(model: Model) -> bool:
    root = circle.Model.Model.GetRootAs(model.source)
    for index, subgraph in enumerate(model.subgraphs):
        table = root.Subgraphs(index)
        for operator in subgraph.operators:
            code = root.OperatorCodes(table.Operators(operator.index).OpcodeIndex())
            if code.BuiltinCode() == 0 and operator.name != "ADD":
                return True
    return False
