"""Changes that leave a model legal, or nearly so, but that no converter makes. Each takes `Dice` and a model."""

from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

import micro_rt
from micro_rt.model.builder import tensor
from micro_rt.model.graph import OFFLINE_PLAN
from micro_rt.model.tensor_types import TYPE_CODES, round_up
from micro_rt.model.writer import serialize
from micro_rt.targets.tflm.offline_plan import COPIES, IN_PLACE
from tests.differential.comparison import RECIPES
from tests.support.random_models import Case


def with_main(model, **fields):
    return replace(model, subgraphs=(replace(model.main, **fields), *model.subgraphs[1:]))


def with_tensors(model, change, chosen=None):
    """``change`` is applied to the main subgraph's ``chosen`` tensor, or to all."""
    return with_main(model, tensors=tuple(change(t) if chosen in (t, None) else t for t in model.main.tensors))


def with_plan(model, offsets):
    return replace(model, metadata={OFFLINE_PLAN: np.int32([0, 0, len(offsets), *offsets]).tobytes()})


def with_zero_points(each, count):
    quantization = each.quantization and replace(each.quantization, zero_points=each.zero_points[:count])
    return replace(each, quantization=quantization)


def _with_an_operator(dice, model, **fields):
    chosen = dice.pick(*model.main.operators)
    return with_main(model, operators=tuple(replace(o, **fields) if o is chosen else o for o in model.main.operators))


def _with_a_spare_tensor(model, type_name, shape):
    spare = replace(tensor(type_name, shape), index=len(model.main.tensors))
    return with_main(model, tensors=(*model.main.tensors, spare))


def _separate_offsets(model):
    sizes = [round_up(each.nbytes, 16) for graph in model.subgraphs for each in graph.tensors]
    return [*accumulate(sizes, initial=0)][:-1]


def shrunk(dice, model):
    """As by tflm_model_transforms: one zero point for all channels, and no empty shapes."""
    return with_tensors(model, lambda each: replace(with_zero_points(each, 1), has_shape=False))


def no_zero_point(dice, model):
    quantized = [each for each in model.main.tensors if each.scales.size]
    return with_tensors(model, lambda each: with_zero_points(each, 0), dice.pick(*quantized)) if quantized else model


def no_options(dice, model):
    return _with_an_operator(dice, model, has_options=False)


def custom_options(dice, model):
    return _with_an_operator(dice, model, custom_options=b"\0")


def int64_operands(dice, model):
    def widen(each):
        is_operand = each.is_constant and each.type == "int32" and not each.quantization
        return replace(each, type="int64", data=each.data.astype(np.int64)) if is_operand else each

    return with_tensors(model, widen)


def unused_tensor(dice, model):
    return _with_a_spare_tensor(model, dice.pick(*TYPE_CODES), (2,))


def intermediate(dice, model):
    model = _with_a_spare_tensor(model, "int8", (dice.integer(0, 1),))
    return _with_an_operator(dice, model, intermediates=(len(model.main.tensors) - 1,))


def open_batch(dice, model):
    def opened(each):
        return replace(each, open_axes=(0,)) if each.shape[:1] == (1,) and not each.is_constant else each

    return with_tensors(model, opened)


def offline_plan(dice, model):
    """Every tensor has its own place or is left to the planner. Rarely, an offset is missing."""
    offsets = [dice.pick(offset, offset, -1) for offset in _separate_offsets(model)]
    return with_plan(model, offsets[: -1 if dice.rarely() else None])


def in_place_plan(dice, model):
    """An operator that can work in place has its output on its first input, unless something else needs that."""
    graph, offsets = model.main, _separate_offsets(model)
    for operator in (each for each in graph.operators if each.name in (*IN_PLACE, *COPIES)):
        x, y = graph.tensors[operator.inputs[0]], graph.tensors[operator.outputs[0]]
        is_free = not x.is_constant and graph.readers[x.index][-1] is operator and x.index not in graph.outputs
        if is_free and x.size == y.size and x.nbytes >= y.nbytes:
            offsets[y.index] = offsets[x.index]
    return with_plan(model, offsets)


def second_signature(dice, model):
    """A copy of the main subgraph that nothing calls."""
    return replace(model, subgraphs=(*model.subgraphs, model.main))


def unrelated_signature(dice, model):
    """The second one is of another operator. If that has no kernel for its type, TFLM may notice as it loads."""
    other = RECIPES[dice.pick("ADD_N", "MAX_POOL_2D", "L2_POOL_2D", "L2_NORMALIZATION", "NEG", "MAXIMUM")](dice)
    return replace(model, subgraphs=(*model.subgraphs, getattr(other, "model", other).main))


def stale_plan(dice, model):
    """A tool has added a plan, and left the one that was there. That may be from before a tensor was removed."""
    offsets = _separate_offsets(model)
    stale = with_plan(model, [0] * (len(offsets) + dice.integer(0, 1))).metadata[OFFLINE_PLAN]
    return replace(with_plan(model, offsets), earlier_plans=(stale,))


def variable_constant(dice, model):
    constants = [each for each in model.main.tensors if each.is_constant]
    return with_tensors(model, partial(replace, is_variable=True), dice.pick(*constants)) if constants else model


def open_axis(dice, model):
    """In one tensor, which may be a constant or an output."""
    chosen = [each for each in model.main.tensors if 1 in each.shape and each not in model.inputs]
    if not chosen:
        return model
    return with_tensors(model, lambda each: replace(each, open_axes=(each.shape.index(1),)), dice.pick(*chosen))


REWRITES = {
    each.__name__: each
    for each in (
        shrunk, no_zero_point, no_options, custom_options, int64_operands, unused_tensor, intermediate, open_batch,
        offline_plan, in_place_plan, second_signature, unrelated_signature, stale_plan, variable_constant, open_axis,
    )
}  # fmt: skip


def saved(model):
    """The model as a runtime would load it."""
    return micro_rt.load(serialize(model))


def rewritten(recipe, rewrite):
    """A recipe for the same models after a rewrite."""

    def changed(dice):
        case = recipe(dice)
        case = case if isinstance(case, Case) else Case(case)
        model = saved(rewrite(dice, case.model))
        return Case(model, case.inputs)

    return changed
