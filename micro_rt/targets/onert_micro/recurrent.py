"""onert-micro's SVDF, LSTM and GRU. They are float only, and keep no state between runs."""

from micro_rt.errors import UndefinedResultError
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.recurrent import BIASES, configure_gru, configure_lstm, extensions_of
from micro_rt.operators.svdf import configure_svdf, has_history, require_svdf_shapes
from micro_rt.targets.checks import has_options, same_type
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import needs_options
from micro_rt.targets.table import Support


def _svdf_operands_match(node: Node) -> None:
    has_options()(node)
    require_svdf_shapes(node, refused_unless)
    if node.input().type == "float32":
        for each in (*node.inputs, node.output):
            refused_unless(each is None or each.type == "float32", f"cannot mix float32 input with {each}")


def _lstm_has_24_inputs(node: Node) -> None:
    undefined_unless(len(node.inputs) == 24, f"the kernel reads 24 inputs, but there are {len(node.inputs)}")


def _lstm_has_biases(node: Node) -> None:
    refused_unless(all(map(node.optional, BIASES[1:])), "the forget, cell and output gates need a bias")


def _gru_shapes_match(node: Node) -> None:
    rows = [node.input(position).shape[:1] for position in (1, 3)]
    units, state_units = ((each.shape or (1,))[-1] for each in (node.output, node.input(5)))
    refused_unless(rows == [(3 * units,)] * 2, f"the weights must have 3 rows for each of the {units} units")
    refused_unless(units == state_units, f"state and output widths differ: {node.input(5)}, {node.output}")


_LOST_STATE = Hazard(
    id="Q11-state",
    name="recurrent-state-reset-every-run",
    condition="The model has an SVDF or an LSTM.",
    effect="Their state is zeroed on every run, whereas TFLM keeps it from the previous run.",
    advice="Give the model whole sequences, or carry the state through inputs and outputs.",
    applies=lambda node: node.name != "SVDF" or has_history(node),
)

_PLAIN_LSTM = Hazard(
    id="Q11-options",
    name="lstm-options-ignored",
    condition="An LSTM has peepholes, a projection, layer normalization or an activation other than TANH.",
    effect="They are ignored, and it runs as a plain LSTM with tanh.",
    advice="Train a plain LSTM, or unroll this one.",
    applies=lambda node: extensions_of(node) or activation_of(node) != "TANH",
)

_ONE_BATCH = Hazard(
    id="onert-gru-batch",
    name="gru-assumes-batch-of-one",
    condition="The second axis of a GRU's input is longer than 1.",
    effect="It treats the first axis as time, and reads that many rows from the input's start as one sequence.",
    advice="Lay the input out as [time, 1, features].",
    applies=lambda node: node.input().shape[1:2] != (1,),
)

_LAST_STATE_ONLY = Hazard(
    id="onert-gru-sequences",
    name="gru-returns-last-state-only",
    condition="A GRU's output is larger than its state, as it is with return_sequences.",
    effect="Only the last state is computed. The rest is read from beyond the end of the initial state.",
    advice="Return only the last state, or unroll the GRU.",
    applies=lambda node: node.output.size > node.input(5).size,
    harm=Harm.UNDEFINED,
)

OPERATORS = {
    "SVDF": Support(
        configure_svdf,
        "float32",
        checks=(_svdf_operands_match,),
        other_types=UndefinedResultError,
        run_checks=(needs_options,),
        hazards=(_LOST_STATE,),
    ).tuned(keeps_state=False, compares=True),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Support(
        configure_lstm,
        "float32",
        other_types=UndefinedResultError,
        run_checks=(needs_options, _lstm_has_24_inputs),
        asserts=(_lstm_has_biases,),
        hazards=(_LOST_STATE, _PLAIN_LSTM),
    ).tuned(keeps_state="", float_fallback="TANH", clips_nan=True),
    "GRU": Support(
        configure_gru, "float32", checks=(_gru_shapes_match, same_type), hazards=(_ONE_BATCH, _LAST_STATE_ONLY)
    ),
}
