"""DEPTHWISE_CONV_2D for int8, from the layer's window, offsets and requantization."""

import numpy as np


def kernel(layer, x, weights, bias):
    if x.dtype != np.int8:
        return NotImplemented
    shape = layer.outputs[0].shape
    (top, left), (_, height, width, channels) = layer.padding, shape
    rows, columns = (np.arange(extent) * stride for extent, stride in zip((height, width), layer.stride, strict=True))

    # With the offset added first, the padding is zero. The margin after the image is wider than any window needs.
    centred = (x.astype(np.int32) + layer.input_offsets[0]).repeat(channels // x.shape[3], axis=3)
    below, right = (size * dilation for size, dilation in zip(layer.window, layer.dilation, strict=True))
    padded = np.pad(centred, ((0, 0), (top, below), (left, right), (0, 0)))

    sums = np.zeros(shape, np.int32) + (0 if bias is None else bias)
    for row, column in np.ndindex(layer.window):
        under_the_tap = padded[:, rows + row * layer.dilation[0]][:, :, columns + column * layer.dilation[1]]
        sums += under_the_tap * weights[0, row, column].astype(np.int32)
    return layer.requantize(sums)
