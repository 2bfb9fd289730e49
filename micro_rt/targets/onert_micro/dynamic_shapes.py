"""The one dynamic shape that is modelled: a RESHAPE with a computed shape, in front of FULLY_CONNECTED."""

from dataclasses import replace

from micro_rt.model.graph import ABSENT, Subgraph, Tensor


def read_tensor(subgraph: Subgraph, tensor: Tensor) -> Tensor:
    """Such a RESHAPE is declared with an output of one element, which is given the shape of its input."""
    readers = subgraph.readers.get(tensor.index, ())
    if tensor.size != 1 or tensor.is_constant or tensor.index in subgraph.outputs or not readers:
        return tensor
    if any(each.name != "FULLY_CONNECTED" or tensor.index in each.inputs[1:] for each in readers):
        return tensor
    writer = next((each for each in subgraph.operators if tensor.index in each.outputs), None)
    if writer is None or writer.name != "RESHAPE" or len(writer.inputs) != 2 or ABSENT in writer.inputs:
        return tensor
    x, shape = (subgraph.tensors[index] for index in writer.inputs)
    return tensor if shape.is_constant or not shape.size or x.size == 1 else replace(tensor, shape=x.shape)
