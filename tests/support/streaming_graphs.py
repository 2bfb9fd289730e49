"""Random int8 networks with state of several kinds, wide enough to fill more than one tile of channels."""

import math
from dataclasses import replace

from micro_rt.model.builder import constant, layer, link, subgraph, tensor
from tests.differential.recipes.recurrent import codes, near


class _Graph:
    """Each method adds layers that turn a tensor of shape ``(1, channels)`` into another."""

    def __init__(self, dice):
        self.dice, self.layers, self.initializers, self.assignments = dice, [], [], []

    def add(self, name, inputs, y, **options):
        self.layers.append(layer(name, inputs, y, **options))
        return y

    def output(self, scale, *shape):
        return tensor("int8", shape, near(self.dice, scale), self.dice.zero_point("int8"))

    def width(self):
        return self.dice.pick(1, 3, 16, 32, 33, 70)

    def reshaped(self, x, *shape):
        return self.add("RESHAPE", [x, constant("int32", shape)], self.dice.like(x, shape))

    def weighted(self, name, x, shape, output_shape, **options):
        weights = codes(self.dice, "int8", shape, 2**-8)
        bias = codes(self.dice, "int32", output_shape[-1:], x.scale * weights.scale)
        y = self.output(x.scale, *output_shape)
        return self.add(
            name, [x, weights, bias], y, fused_activation_function=self.dice.pick("NONE", "RELU"), **options
        )

    def dense(self, x):
        units = self.width()
        return self.weighted("FULLY_CONNECTED", x, (units, x.size), (1, units))

    def ring(self, x):
        """A convolution over the last frames, which a resource variable keeps. It may be assigned much later."""
        dice, frames, channels = self.dice, self.dice.integer(1, 4), x.size
        handle, old = tensor("resource", ()), dice.like(x, (1, frames, 1, channels))
        self.add("VAR_HANDLE", [], handle, container="", shared_name=f"ring{len(self.layers)}")
        if dice.flip():
            self.initializers += [self.layers[-1], layer("ASSIGN_VARIABLE", [handle, dice.filled(old)], [])]
        pieces = [self.add("READ_VARIABLE", [handle], old), self.reshaped(x, 1, 1, 1, channels)]
        window = self.add("CONCATENATION", pieces, dice.like(x, (1, frames + 1, 1, channels)), axis=1)
        bounds = [constant("int32", each) for each in ([0, 1, 0, 0], window.shape, [1] * 4)]
        new = self.add("STRIDED_SLICE", [window, *bounds], dice.like(old))
        dice.pick(self.layers, self.assignments).append(layer("ASSIGN_VARIABLE", [handle, new], []))
        options = {"padding": "VALID", "stride_h": 1, "stride_w": 1}
        if dice.flip():
            units, name = self.width(), "CONV_2D"
            shape = (units, frames + 1, 1, channels)
        else:
            options["depth_multiplier"] = dice.pick(1, 1, 2)
            units, name = channels * options["depth_multiplier"], "DEPTHWISE_CONV_2D"
            shape = (1, frames + 1, 1, units)
        return self.reshaped(self.weighted(name, window, shape, (1, 1, 1, units), **options), 1, units)

    def svdf(self, x):
        dice, units, rank, length = self.dice, self.width(), self.dice.integer(1, 2), self.dice.pick(1, 3, 8, 11)
        kind, step = dice.pick(("int16", 2**-8), ("int8", 8), ("int8", 1))
        zero_point = dice.pick(0, 3, -100) if kind == "int8" else 0
        memory = tensor(kind, (1, units * rank * length), x.scale * step, zero_point, variable=True)
        over_time = codes(dice, kind, (units * rank, length), step * 2**-8)
        bias = codes(dice, "int32", (units,), memory.scale * over_time.scale)
        inputs = [x, codes(dice, "int8", (units * rank, x.size), 2**-9), over_time, bias, memory]
        return self.add("SVDF", inputs, self.output(x.scale, 1, units), rank=rank, fused_activation_function="RELU")

    def lstm(self, x):
        """The channels are cut into batches and time steps, where they divide."""
        dice, units, time_major = self.dice, self.width(), self.dice.flip()
        outer = dice.pick(*(each for each in ((1, 1), (1, 2), (2, 1), (2, 4), (3, 1)) if x.size % math.prod(each) == 0))
        batches, depth = outer[time_major], x.size // math.prod(outer)
        hidden = replace(self.output(2**-7, batches, units), is_variable=True)
        cell = tensor("int16", (batches, units), 2.0 ** dice.integer(-13, -10), variable=True)
        weights = [codes(dice, "int8", (units, each), 2**-9) for each in [depth] * 4 + [units] * 4]
        biases = [codes(dice, "int32", (units,), x.scale * 2**-9) for _ in range(4)]
        inputs = [
            self.reshaped(x, *outer, depth),
            *weights,
            *[None] * 3,
            *biases,
            None,
            None,
            hidden,
            cell,
            *[None] * 4,
        ]
        y = dice.like(hidden, (*outer, units))
        self.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, y, fused_activation_function="TANH", time_major=time_major)
        return self.reshaped(y, 1, y.size)

    def activation(self, x):
        name, *quantization = self.dice.pick(("LOGISTIC", 2**-8, -128), ("TANH", 2**-7, 0), ("SOFTMAX", 2**-8, -128))
        return self.add(name, [x], tensor("int8", x.shape, *quantization), **{"beta": 1.0} if name == "SOFTMAX" else {})

    def residual(self, x):
        """Its first input passes by other layers."""
        y = self.dice.pick(self.ring, self.svdf, self.uncovered)(x)
        y = self.weighted("FULLY_CONNECTED", y, (x.size, y.size), x.shape)
        return self.add("ADD", [x, y], self.output(x.scale, *x.shape))

    def uncovered(self, x):
        """No code is generated for it."""
        return self.add("MAXIMUM", [x, self.dice.filled(x)], self.dice.like(x))


def streaming_graph(dice):
    graph = _Graph(dice)
    tensors = [graph.output(2**-5, 1, graph.width())]
    kinds = graph.ring, graph.svdf, graph.lstm, graph.dense, graph.activation, graph.residual, graph.uncovered
    for _ in range(dice.integer(2, 5)):
        tensors.append(kinds[dice.rng.integers(len(kinds))](tensors[-1]))
    ends = {"inputs": tensors[:1], "outputs": list(dict.fromkeys([tensors[-1], dice.pick(*tensors[1:])]))}
    if not graph.initializers:
        return link(subgraph(*graph.layers, *graph.assignments, **ends))
    first = layer("CALL_ONCE", [], [], init_subgraph_index=1)
    return link(subgraph(first, *graph.layers, *graph.assignments, **ends), subgraph(*graph.initializers))
