"""What must happen to a model's file before onert-micro can load it."""

from circle_schema.v0_10 import circle

from micro_rt.model.graph import Model


def conversion_needed(model: Model) -> str | None:
    if _has_empty_lists_of_data(model):
        return (
            "Rewrite this file before onert-micro loads it, as golden --glue does: its computed tensors have an empty "
            "list of data, so onert-micro takes them for constants. The predictions are for the rewritten model."
        )
    if model.format == "tflite" and _has_only_old_codes(model):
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


def _has_empty_lists_of_data(model: Model) -> bool:
    root = circle.Model.Model.GetRootAs(model.source)
    return bool(root.BuffersLength()) and any(
        not root.Buffers(root.Subgraphs(index).Tensors(tensor.index).Buffer()).DataIsNone()
        for index, subgraph in enumerate(model.subgraphs)
        for tensor in subgraph.tensors
        if tensor.size and not tensor.is_constant
    )
