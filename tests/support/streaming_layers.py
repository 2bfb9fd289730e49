"""CIRCULAR_BUFFER, alone and in a model with a stride in time."""

from dataclasses import replace

from micro_rt.model.builder import build, layer, tensor


def buffered(x, slots, **options):
    history = replace(x, shape=(x.shape[0], slots, *x.shape[2:]), is_variable=True)
    return layer("CIRCULAR_BUFFER", [x], history, **options)


def strided_maximum(*, keeps_result=True):
    """Every second vector gives the larger of the last two."""
    first = buffered(tensor("int8", (1, 1, 1, 2), 1.0, -3), 2, cycles_max=2)
    window = {"filter_height": 2, "filter_width": 1, "stride_h": 1, "stride_w": 1, "padding": "VALID"}
    pool = layer("MAX_POOL_2D", first.outputs, tensor("int8", (1, 1, 1, 2), 1.0, -3), **window)
    return build(first, pool, *[buffered(pool.outputs[0], 1, cycles_max=1)] * keeps_result)
