"""Which of a model's tensors the labels in a log stand for."""

from collections.abc import Iterable
from functools import lru_cache

from micro_rt.bundles.layers import Place, places_of
from micro_rt.model.graph import Model
from micro_rt.readers.dumps.labels import INDEX, LabelRole, tensor_names, wording_of

Names = Iterable[tuple[str, int | None]]


class TensorNames:
    """A model's tensors by the words of a log. ``default`` is the one that a record without a name shows."""

    def __init__(self, model: Model, default: Place | None) -> None:
        self._model, self._places, self._default = model, places_of(model), default
        self.places_called = lru_cache(maxsize=4096)(self._places_called)
        self.place_of_values = lru_cache(maxsize=4096)(self._place_of_values)

    def _places_called(self, words: Names) -> tuple[Place, ...]:
        """All that fit. A bare ``output`` fits each of them, in the model's order."""
        names, fitting = dict(words), self._places
        if "layer" in names:
            fitting = [each for each in fitting if each.operator and each.number == names["layer"]]
        elif kind := next((word for word in ("output", "input") if word in names), None):
            by_tensor = {each.tensor: each for each in self._places}
            tensors, at = self._model.outputs if kind == "output" else self._model.inputs, names[kind]
            fitting = [
                by_tensor[each] for each in (tensors if at is None else tensors[at : at + 1]) if each in by_tensor
            ]
        return tuple(each for each in fitting if names.get("tensor") in (None, each.tensor.index))

    def _place_of_values(self, label: str, size: int) -> Place | None:
        """The tensor that ``label`` names, in front of ``size`` numbers. The number in ``out[3] = 5`` names none."""
        names = tensor_names(label, brackets=self._default is None or size != 1)
        if "layer" in names and "input" in names:
            return None
        if "input" in names and wording_of(label).role is LabelRole.OUTPUT:
            del names["input"]  # as in "input 3, output:"
        if len(self._model.outputs) == 1 or names.get("output", 0) is None:
            names.pop("output", None)
        if len(self._model.inputs) == 1 and "input" in names:
            names["input"] = None
        if not names or len(places := self.places_called(tuple(names.items()))) != 1:
            return None
        place, numbers = places[0], sum(at is not None for at in names.values())
        if place.tensor.size != size and place.operator and self._default:
            is_index = size == 1 and len(INDEX.findall(label)) == numbers
            if is_index or (size > 1 and size == self._default.tensor.size and "tensor" in names):
                return None
        return place
