"""What the random models of the operators that move elements share."""

from dataclasses import replace

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.random_models import VECTORS, Case

TYPES = ("float32", "float32", "float32", "float32", "int8", "int8", "int8", "int16", "int32", "int64", "uint8", "bool")


class Sketch:
    """A one-operator model in the making, which remembers the values that its computed operands must be fed."""

    def __init__(self, dice):
        self.dice, self.fed = dice, {}

    def data(self, shape):
        return self.dice.tensor(self.dice.pick(*TYPES), shape)

    def like(self, other, shape):
        """Rarely with a quantization of its own."""
        return self.dice.tensor(other.type, shape) if self.dice.rarely() else self.dice.like(other, shape)

    def axis(self, rank):
        return self.dice.integer(0, rank - 1) - rank * self.dice.pick(0, 0, 1)

    def index_type(self):
        return "int64" if self.dice.rarely() else "int32"

    def operand(self, values, type_name="int32"):
        """Mostly a constant."""
        if self.dice.pick(True, True, True, False) or not np.size(values):
            return constant(type_name, values)
        return self.input(np.broadcast_to(values, (VECTORS, *np.shape(values))), type_name)

    def input(self, vectors, type_name="int32"):
        fed = tensor(type_name, np.shape(vectors)[1:], name=f"fed{len(self.fed)}")
        self.fed[fed.name] = np.array(vectors, type_name)
        return fed

    def case(self, name, inputs, outputs, version=1, **options):
        model = build(replace(layer(name, inputs, outputs, **options), version=version))
        drawn = zip(model.inputs, self.dice.vectors(model), strict=True)
        return Case(model, [self.fed.get(each.name, values) for each, values in drawn])


def sketched(**recipes):
    """Recipes from functions of an operator's name, the dice and a `Sketch`."""
    return {name: lambda dice, name=name: recipes[name](name, dice, Sketch(dice)) for name in recipes}
