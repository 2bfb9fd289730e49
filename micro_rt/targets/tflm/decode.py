"""TFLM_DECODE."""

from micro_kernels.status import Status
from micro_rt.model.compression import EXPANDED_TYPES
from micro_rt.operators.decode import Encoded, Method, configure_decode, encoded_outputs
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.table import ANY_TYPE, Check, Support


def has_method(*methods: Method) -> Check:
    def check(node: Node) -> None:
        for each in encoded_outputs(node):
            refused_unless(each.method in methods, f"unsupported method {each.method} for {each.output.name!r}")

    return check


def _pairs_of_constants(node: Node) -> None:
    inputs, outputs = len(node.inputs), len(node.outputs)
    refused_unless(inputs == 2 * outputs > 0, f"expected two inputs per output, got {inputs} for {outputs}")
    refused_unless(all(each and each.is_constant for each in node.inputs), "every input must be a constant")


def _headers_fit(node: Node) -> None:
    for each in encoded_outputs(node):
        for version in (each.header[1], each.header[4]):
            refused_unless(version == 1, f"the header of {each.output.name!r} has version {version}, not 1")
        if each.method == Method.HUFFMAN:
            fits = each.has_wide_entries or each.output.type == "int8"
            refused_unless(fits, f"a Huffman table of 16 bits gives only int8, not {each.output}")
        else:
            _quantization_fits(each)


def _quantization_fits(encoded: Encoded) -> None:
    y = encoded.output
    if y.quantization and (channels := y.scales.size):
        axis = y.quantization.axis
        fits = axis == 0 or (axis == y.rank - 1 and channels > 1)
        refused_unless(fits, f"{y} must have its scales along axis 0, or several along its last axis, not axis {axis}")
        may_have_zero_points = encoded.method != Method.PRUNING or y.type == "int8"
        refused_unless(may_have_zero_points or not y.zero_points.any(), f"a pruned {y} needs zero points of 0")


def _types_fit(node: Node) -> None:
    for each in encoded_outputs(node):
        types = ("int8", "int16") if each.method == Method.HUFFMAN else EXPANDED_TYPES
        reason = f"unsupported type {each.output.type} (supported: {', '.join(types)})"
        refused_unless(each.output.type in types, reason, Status.UNSUPPORTED_TYPE)


OPERATORS = {
    "TFLM_DECODE": Support(
        configure_decode,
        ANY_TYPE,
        checks=(_pairs_of_constants, has_method(*Method), _headers_fit),
        run_checks=(_types_fit,),
    )
}
