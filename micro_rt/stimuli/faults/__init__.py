"""Mistakes that real kernels have had, each as a change to the call of one layer.

``program.with_calls({step: fault.apply(step.call)})`` is the model as a firmware with that mistake computes it.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial

from micro_kernels.primitives.arrays import Ints
from micro_rt.operators.call import Call
from micro_rt.stimuli.faults import floats, limits, operands, roundings, weights


@dataclass(frozen=True)
class Fault:
    """A kind of bug. ``apply`` gives the faulty call, or None where the bug cannot occur or clearly changes nothing.

    A fault ``at_ties`` moves the point at which an accumulator starts to round up by a few units, and no more.
    One that ``is_arithmetic`` only rounds or sums in another way, as sound builds do too.
    ``variants`` are other forms of the same bug. Only the search for a cause tries them.
    One that runtimes are known to ship is a cause with a name of its own, ``known_as``, and is searched for first.
    """

    name: str
    sentence: str
    apply: Callable[[Call], Call | None] = field(repr=False)
    _: KW_ONLY
    at_ties: bool = False
    is_arithmetic: bool = False
    variants: tuple["Fault", ...] = ()
    known_as: str | None = None


def _leftover_columns(group: int, variants: tuple[Fault, ...] = ()) -> Fault:
    sentence = f"Each sum lacks the products that are left over after groups of {group}."
    apply = partial(weights.leftover_columns_dropped, group)
    return Fault("leftover-columns-dropped", sentence, apply, variants=variants)


def _wrong_bias(sentence: str, source: Callable[[Ints], Ints], variants: tuple[Fault, ...] = ()) -> Fault:
    return Fault("wrong-channel-bias", sentence, partial(weights.bias_from, source), variants=variants)


_arithmetic = partial(Fault, is_arithmetic=True)
_at_ties = partial(_arithmetic, at_ties=True)

FAULTS = (
    _at_ties("single-rounding", "Requantization rounds once, with ties upward.", roundings.single_rounding),
    _at_ties("double-rounding", "Requantization rounds twice, as gemmlowp does.", roundings.double_rounding),
    _at_ties("ties-upward", "The last shift or division takes ties upward, not away from zero.", roundings.ties_upward),
    _at_ties("ties-to-even", "The last shift or division takes ties to the even neighbour.", roundings.ties_to_even),
    _arithmetic("truncation", "The last shift or division drops the fraction.", roundings.truncation),
    _at_ties("float32-multiplier", "The multiplier is rounded to float32 first.", roundings.float32_multiplier),
    _at_ties("float-requantization", "The sum is scaled in float32 and given to roundf.", roundings.in_float32),
    Fault("input-zero-point-dropped", "The input's zero point is not subtracted.", operands.no_input_offset),
    Fault("output-zero-point-dropped", "The output's zero point is not added.", operands.no_output_offset),
    Fault(
        "first-scale-only",
        "Every channel gets the first channel's multiplier.",
        operands.first_scale_only,
        known_as="first-channel-scale",
    ),
    Fault("wrong-padding", "The padding holds the code 0, and a pool counts it.", operands.wrong_padding),
    Fault("last-tap-dropped", "Each sum lacks its last product.", weights.last_tap_dropped),
    _leftover_columns(4, variants=tuple(map(_leftover_columns, (2, 8, 16)))),
    _wrong_bias(
        "Odd channels get the bias of the channel before.",
        lambda channel: channel & ~1,
        variants=(
            _wrong_bias("Even channels get the bias of the next channel.", lambda channel: channel | 1),
            _wrong_bias("Each pair of channels has its biases exchanged.", lambda channel: channel ^ 1),
            _wrong_bias("Each four channels get the bias of the first of them.", lambda channel: channel & ~3),
            _wrong_bias("Every channel gets the first channel's bias.", lambda channel: channel * 0),
            _wrong_bias("Every channel gets the bias of the channel before.", lambda channel: channel - 1),
        ),
    ),
    Fault("no-saturation", "The result is cast to its type without a clamp, so it wraps.", limits.no_saturation),
    Fault("activation-dropped", "The fused activation is left out.", limits.no_activation),
    Fault("upper-clamp-dropped", "Only the lower end is clamped, so RELU6 is RELU.", limits.no_upper_clamp),
    Fault("softmax-wraps", "A probability of 1 is not clamped, and wraps to the lowest code.", limits.softmax_wraps),
    Fault("16-bit-sum", "The products, or a pool's inputs, are summed in 16 bits.", limits.narrow_sum),
    Fault("16-bit-bias", "The bias is cut to 16 bits.", weights.narrow_bias),
    Fault("8-bit-counter", "The number of products in a sum is cut to 8 bits.", weights.narrow_counter),
    Fault("leftover-outputs-dropped", "Outputs left over after groups of 4 stay 0.", limits.leftover_outputs_dropped),
    _arithmetic("pairwise-sum", "Floats are summed in a tree, not one by one.", floats.pairwise),
    _arithmetic(
        "other-fusion", "Multiply-adds are fused where the target's are not, or the reverse.", floats.other_fusion
    ),
    _arithmetic("another-exp", "The exponential is another library's expf.", floats.another_exp),
    _arithmetic(
        "reciprocal", "A softmax multiplies by the reciprocal of its sum instead of dividing.", floats.reciprocal
    ),
)


def faults_of(call: Call) -> list[tuple[Fault, Call]]:
    """The faults that apply to a call, each with the call that has it."""
    return [(fault, faulty) for fault in FAULTS if (faulty := fault.apply(call))]
