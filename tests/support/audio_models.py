"""Parts of models with signal operators."""

from micro_rt.model.builder import constant, layer, tensor

TYPE_CODES = {"float32": 0, "int32": 2, "int16": 7}


def masked_by_flag(frames, valid):
    """Sevens in place of frames that are not valid."""
    return layer("SELECT_V2", [valid, frames, constant("int16", 7)], tensor("int16", frames.shape))


def sliced(x, start, end):
    """The layers that cut a range out of uint32 values, which only CAST takes."""
    signed, bounds = tensor("int32", x.shape), [constant("int32", [each]) for each in (start, end, 1)]
    return [layer("CAST", [x], signed), layer("STRIDED_SLICE", [signed, *bounds], tensor("int32", (end - start,)))]
