"""Random TRANSPOSE_CONV."""

from micro_rt.model.builder import build, constant, layer
from micro_rt.model.tensor_types import TYPE_CODES
from tests.differential.recipes.weighted import output_for, weights_and_bias


def transpose_conv(dice):
    type_name = dice.pick("int8", "int8", "int8", "int8", "float32", "float32", "float32", "int16", "int16")
    depth = dice.pick(dice.integer(1, 9), dice.integer(1, 9), dice.integer(16, 21))
    x = dice.tensor(type_name, (dice.pick(1, 1, 2), dice.integer(1, 5), dice.integer(1, 7), depth))
    padding, channels = dice.pick("SAME", "VALID"), dice.integer(1, 5)
    strides, window = ([dice.integer(1, largest) for _ in range(2)] for largest in (3, 6))

    def extent(size, taps, stride):
        """One of those that a convolution turns into ``size``; mostly the one that Keras picks."""
        if dice.pick(True, True, False):
            return size * stride + (max(taps - stride, 0) if padding == "VALID" else 0)
        return (size - 1) * stride + (taps if padding == "VALID" else 1) + dice.integer(0, stride - 1)

    shape = (x.shape[0], *map(extent, x.shape[1:3], window, strides), channels)
    weights, bias = weights_and_bias(dice, x, (channels, *window, depth), axis=0)
    is_narrow = type_name == "int16" and bias is not None and bias.type == "int32"
    return build(
        layer(
            "TRANSPOSE_CONV",
            [constant("int32", shape), weights, x, *([] if bias is None else [bias])],
            output_for(dice, x, weights, shape),
            padding=padding,
            stride_h=strides[0],
            stride_w=strides[1],
            fused_activation_function=dice.activation(),
            quantized_bias_type=TYPE_CODES["int32"] if is_narrow else 0,
        )
    )


RECIPES = {"TRANSPOSE_CONV": transpose_conv}
