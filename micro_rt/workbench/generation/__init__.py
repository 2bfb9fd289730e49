"""Seeded layers of one operator, for a kernel that has no model to be tried on: corner cases, then random ones."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, repeat, zip_longest
from typing import NamedTuple

from micro_kernels.operators.fixed_point_softmax import LongShift
from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError, MicroRtError
from micro_rt.model import schema
from micro_rt.operators.description import LayerDescription
from micro_rt.operators.weighted import LAYOUTS
from micro_rt.runtime.program import Program, prepare
from micro_rt.stimuli.aiming import aimed_vectors
from micro_rt.stimuli.seeded import RandomStream, Stimuli, Stimulus, stacked
from micro_rt.stimuli.vector_set import make_vectors
from micro_rt.targets.names import Target
from micro_rt.workbench.case import BROADCASTING, LayerCase
from micro_rt.workbench.generation import corners, recipes
from micro_rt.workbench.generation.last_bits import revealing
from micro_rt.workbench.generation.sampler import Corner, Sampler

TYPES = ("int8", "int16", "uint8", "float32")

_RANDOM_LAYERS = 64
_MOST_SKIPPED_IN_A_ROW = 128
_DRAWS_FOR_AN_EDGE = 12
_AIMED_EVERY, _AIMING_EFFORT = 8, 1 / 128
_FEWEST_VECTORS, _MOST_VECTORS = 3, 16
_OPERATIONS_PER_LAYER = 150_000
"""A layer has as many vectors as these multiply-adds or elements pay for."""
_CODE_KINDS = (
    *("uniform", "maximum", "minimum", "near-zero", "extremes", "zero-point", "banded", "peaks"),
    *("faint", "sparse", "smooth", "peaks", "banded", "near-zero", "uniform", "peaks"),
)
_FLOAT_KINDS = (
    *("uniform", "wide", "clamp", "special", "magnitudes", "banded", "zero-point", "tiny"),
    *("huge", "special", "peaks", "wide", "clamp", "special", "sparse", "uniform"),
)


class Generator(NamedTuple):
    """How the layers of one operator are made. ``sweeps`` takes the name of their type.

    ``first_kinds`` are the kinds of codes that even the largest layer must get.
    """

    recipe: Callable[[str, Sampler], LayerCase]
    sweeps: Callable[[str], Iterator[corners.Sweep]]
    first_kinds: tuple[str, ...] = ("every-code",)


_weighted = partial(Generator, first_kinds=("zero-point",))
_POOL = Generator(recipes.pool, corners.pool, ("halfway", "peaks", "banded"))
_BINARY = Generator(recipes.binary, corners.binary, ("every-code", "sparse"))

GENERATORS = {
    "CONV_2D": _weighted(recipes.convolution, corners.convolution),
    "DEPTHWISE_CONV_2D": _weighted(recipes.convolution, corners.depthwise),
    "FULLY_CONNECTED": _weighted(recipes.fully_connected, corners.fully_connected),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), _POOL),
    **dict.fromkeys(BROADCASTING, _BINARY),
    "SOFTMAX": Generator(recipes.softmax, corners.softmax, ("peaks", "uniform", "banded", "peaks")),
    "RESHAPE": Generator(recipes.reshape, corners.elementwise),
    "QUANTIZE": Generator(recipes.quantize, corners.requantizing),
    "DEQUANTIZE": Generator(recipes.dequantize, corners.unary),
    "RELU": Generator(recipes.rectifier, corners.requantizing),
    "RELU6": Generator(recipes.rectifier, corners.unary),
    **dict.fromkeys(("LOGISTIC", "TANH"), Generator(recipes.sigmoid, corners.sigmoid)),
}


class GeneratedLayer(NamedTuple):
    """A layer that the target runs, and the vectors to try it on."""

    case: LayerCase
    program: Program
    vectors: list[Array]


class GeneratedLayers:
    """A series of ``count`` layers, or else of all corner cases and some random ones.

    The sweeps take turns, each from its smallest layer, so that a short series is varied and a first failure small.
    ``skipped`` counts the layers that were left out because the target has no result for them.
    """

    def __init__(self, operator: object, type_name: str, target: Target, count: int | None, seed: int) -> None:
        if not isinstance(operator, str) or operator not in GENERATORS:
            raise InputError(
                f"cases are generated for {', '.join(sorted(GENERATORS))}. For {operator!r}, give a model."
            )
        if type_name not in TYPES:
            raise InputError(f"cases are generated in {', '.join(TYPES)}, not in {type_name!r}")
        self._operator, self._type, self.target, self._count, self._seed = operator, type_name, target, count, seed
        self._generator = GENERATORS[operator]
        turns = zip_longest(*self._generator.sweeps(type_name))
        self.corners = [corner for corner in chain.from_iterable(turns) if corner]
        self.skipped = 0

    def __iter__(self) -> Iterator[GeneratedLayer]:
        random: Iterator[Corner] = repeat({}) if self._count else repeat({}, _RANDOM_LAYERS)
        made, errors = 0, []
        for number, corner in enumerate(chain(self.corners, random)):
            try:
                layer = self._layer(number, corner)
            except MicroRtError as error:
                self.skipped += 1
                errors.append(error)
            else:
                yield layer
                made, errors = made + 1, []
            if made == self._count or (len(errors) >= _MOST_SKIPPED_IN_A_ROW and not (made and corner)):
                break
        if not made:
            raise errors[0]

    def _layer(self, number: int, corner: Corner) -> GeneratedLayer:
        draw = Sampler(self._type, RandomStream(self._seed, f"layer/{number}"), corner)
        seed = self._seed + number
        for _ in range(_DRAWS_FOR_AN_EDGE if "error" in corner else 0):
            if found := revealing(*self._drawn(draw), draw, seed):
                case, vector = found
                return self._with_vectors(case, self._program(case), [Stimulus("edge", vector)], seed)
        case, program = self._drawn(draw)
        if not corner and number % _AIMED_EVERY == 0:
            vectors, _ = aimed_vectors(
                _within_defined_c(program), _MOST_VECTORS, seed, effort=_AIMING_EFFORT, engine="reference"
            )
            return GeneratedLayer(case, program, vectors.inputs)
        count = min(max(_FEWEST_VECTORS, _OPERATIONS_PER_LAYER // program.cost.operations), _MOST_VECTORS)
        kinds = _FLOAT_KINDS if case.input(0).type == "float32" else (*self._generator.first_kinds, *_CODE_KINDS)
        stimuli = Stimuli(program.model, seed)
        chosen = [stimuli.of_kind(kind, place) for place, kind in enumerate(kinds[:count])]
        return self._with_vectors(case, program, chosen, seed)

    def _drawn(self, draw: Sampler) -> tuple[LayerCase, Program]:
        case = self._generator.recipe(self._operator, draw)
        return case, self._program(case)

    def _program(self, case: LayerCase) -> Program:
        program = prepare(_with_default_options(case).model(), self.target)
        program.require_runnable()
        return program

    def _with_vectors(self, case: LayerCase, program: Program, chosen: list[Stimulus], seed: int) -> GeneratedLayer:
        """A vector for which the target has no result is replaced."""
        if self._operator in LAYOUTS and not program.steps[0].findings:  # Every vector has a result: spare the trial.
            return GeneratedLayer(case, program, stacked(chosen))
        vectors = make_vectors(_within_defined_c(program), len(chosen), seed, chosen=chosen, engine="reference")
        return GeneratedLayer(case, program, vectors.inputs)


def _within_defined_c(program: Program) -> Program:
    """The program without a result where a softmax shifts by 32 bits or more, so that no such vector is chosen."""
    (step,) = program.steps
    call = step.call and LayerDescription(step.call).with_each(LongShift, lambda _: LongShift.ABORTS)
    return program.with_calls({step: call}) if call else program


def _with_default_options(case: LayerCase) -> LayerCase:
    """The options as a runtime would read them from a file."""
    if (table := schema.options_table(case.operator)) is None:
        return case
    return replace(case, options=schema.options_from_object(schema.options_to_object(table, case.options)))
