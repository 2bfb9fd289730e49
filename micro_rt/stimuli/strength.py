"""The strength of a set of vectors: which faults, put into which layer, change the model's outputs on it."""

from dataclasses import dataclass

from micro_rt.operators.node import Node
from micro_rt.runtime.records import layer_record


@dataclass(frozen=True)
class LayerStrength:
    """The names of the faults that apply to one layer."""

    node: Node
    caught: tuple[str, ...]
    missed: tuple[str, ...]


@dataclass(frozen=True)
class Strength:
    """The faults caught, by layer. Unless it ``is_exact``, the budget cut the simulation short: more may be caught.

    ``with_layers`` says that a fault also counts if only the checksum of a layer shows it.
    """

    layers: tuple[LayerStrength, ...]
    is_exact: bool
    with_layers: bool = False

    @property
    def caught(self) -> int:
        return sum(len(layer.caught) for layer in self.layers)

    @property
    def faults(self) -> int:
        return self.caught + sum(len(layer.missed) for layer in self.layers)

    def record(self) -> dict[str, object]:
        layers = [
            {**layer_record(layer.node), "caught": list(layer.caught), "missed": list(layer.missed)}
            for layer in self.layers
        ]
        totals = {"faults": self.faults, "caught": self.caught, "exact": self.is_exact}
        return {**totals, "with_layers": self.with_layers, "layers": layers}
