"""One layer as a model of its own, with the vectors that it receives inside the whole model."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from micro_rt import limits
from micro_rt.bits import differing, is_masked, with_plain_nans
from micro_rt.errors import InputError, MicroRtError, StatusError
from micro_rt.model.builder import OperatorSpec, constant, layer, link, subgraph
from micro_rt.model.graph import ABSENT, Operator, Subgraph, Tensor
from micro_rt.operators.control_flow import SUBGRAPH_OPTIONS, called_subgraphs, subgraphs_reached
from micro_rt.operators.node import Node
from micro_rt.runtime.batch import computed_tensors, execute
from micro_rt.runtime.program import Program, prepare
from micro_rt.stimuli.vector_set import VectorSet
from micro_rt.targets.names import Target


@dataclass(frozen=True)
class Cut:
    """A layer that was cut out, as the first of ``program``. ``notes`` tell the user what had to be changed."""

    program: Program
    vectors: VectorSet
    notes: tuple[str, ...] = ()


def require_separable(node: Node) -> None:
    if any(tensor and tensor.type == "resource" for tensor in (*node.inputs, *node.outputs)):
        raise InputError(f"{node} cannot be cut out: it works on a resource variable, which other layers share")
    if not any(tensor.size for tensor in node.outputs):
        raise InputError(f"{node} cannot be cut out: it has no output values to compare")


def cut_out(program: Program, node: Node, vectors: VectorSet) -> Cut:
    """``vectors`` are the whole model's. The cut model is run on what the layer receives, and must give its outputs."""
    computed = set(computed_tensors(program))
    fed = [tensor for tensor in dict.fromkeys(node.inputs) if tensor and tensor.index in computed]
    size = len(vectors) * sum(tensor.nbytes for tensor in (*fed, *node.outputs))
    limits.FILE_BYTES.enforce(size, f"{len(vectors):,} vectors of {node}", InputError)
    traced = execute(program, vectors.inputs, keep=[tensor.index for tensor in (*fed, *node.outputs)]).tensors
    reaching = program.vectors_reaching(node.operator.index)
    inside, origins = {index: array[reaching] for index, array in traced.items()}, vectors.origins[reaching]
    if not origins:
        raise InputError(f"{node} first runs for vector {reaching.start}, so it needs more than {len(vectors)} vectors")
    count = len(origins) if fed else 1
    inputs = [with_plain_nans(np.asarray(inside[each.index][:count])) for each in fed]
    outputs = {each: inside[each.index][:count] for each in node.outputs}
    gaps = {each: np.ma.getmaskarray(array) for each, array in outputs.items() if is_masked(array)}

    alone, notes = _configured(program, node, fed, gaps)
    inputs += [
        (~gaps[each]).astype(flags.dtype) for each, flags in zip(gaps, alone.model.inputs[len(fed) :], strict=True)
    ]
    if any(is_masked(inside[each.index]) for each in fed):
        notes.append(f"{node} gets zeros where the model leaves its input unwritten")
    if gaps:
        notes.append(
            f"{node} has output elements without a defined value, so layers after it set those to 0. "
            "The last input says which are defined"
        )
    if reaching.step > 1:
        notes.append(f"{node} runs for one vector in {reaching.step}, as a CIRCULAR_BUFFER ends the others early")
    if not fed:
        notes.append(f"{node} reads only constants, so it has one vector")
    try:
        result = execute(alone, inputs)
    except MicroRtError as error:
        error.args = (f"{node} runs inside the model, but not alone: {error}",)
        raise
    expected = [array.view(each.dtype) for array, each in zip(outputs.values(), alone.model.outputs, strict=True)]
    if any(differing(*pair).any() for pair in zip(result.outputs, expected, strict=True)):
        raise InputError(
            f"{node} cannot be cut out: alone it gives other outputs, as it shares state with other layers"
        )
    golden = [with_plain_nans(each) for each in result.outputs]
    return Cut(alone, VectorSet(inputs, golden, origins[:count], result.findings), tuple(notes))


def _configured(program: Program, node: Node, fed: list[Tensor], gaps: Collection[Tensor]) -> tuple[Program, list[str]]:
    """A runtime that looks only at its last operator's check may refuse a layer alone, yet run it inside the model."""
    alone = _program_of(node, fed, gaps, program.target)
    refusal = alone.steps[0].failure
    if refusal and isinstance(refusal.cause, StatusError):
        followed = _program_of(node, fed, gaps, program.target, followed=True)
        if not followed.failures:
            note = (
                f"{program.target} refuses {node} as the last operator of a model ({refusal.cause}), "
                "so a RESHAPE that changes nothing follows it"
            )
            return followed, [note]
    return alone, []


def _program_of(
    node: Node, fed: list[Tensor], gaps: Collection[Tensor], target: Target, *, followed: bool = False
) -> Program:
    """Only onert-micro gets a ``.circle``. The metadata stays behind: an offline memory plan would not fit."""
    model, operator = node.model, node.operator
    reached = subgraphs_reached(model, set(called_subgraphs(operator)))
    numbers = {old: new for new, old in enumerate(sorted(reached), 1)}
    intermediates = [node.subgraph.tensors[index] for index in operator.intermediates]
    layers = [OperatorSpec(operator.name, node.inputs, node.outputs, {}, intermediates)]
    outputs = list(node.outputs)
    if followed:
        outputs[0] = replace(node.output, name=f"{node.output.name}/copy")
        shape = constant("int32", node.output.shape)
        layers.append(layer("RESHAPE", [node.output, shape], outputs[0], new_shape=node.output.shape))
    inputs = list(fed)
    for gapped in gaps:
        flags, zeroing = _zeroing(gapped)
        inputs.append(flags)
        layers += zeroing
        outputs[node.outputs.index(gapped)] = zeroing[-1].outputs[0]
    main = subgraph(*layers, inputs=inputs, outputs=outputs)
    placed, *rest = main.operators
    wiring = {name: getattr(placed, name) for name in ("index", "inputs", "outputs", "intermediates")}
    graphs = [replace(main, operators=(replace(operator, **wiring), *rest)), *(model.subgraphs[old] for old in numbers)]
    file_format = model.format if target.runtime.reads_circle else "tflite"
    return prepare(link(*(_renumbered(graph, numbers) for graph in graphs), file_format=file_format), target)


def _zeroing(x: Tensor) -> tuple[Tensor, list[OperatorSpec]]:
    """An input of flags, and the layers that keep just the flagged elements. SELECT_V2 takes no 32-bit integers."""
    is_wide = x.type in ("int32", "uint32")
    flags = Tensor(ABSENT, f"{x.name}/is_defined", "int32" if is_wide else "bool", x.shape)
    y = replace(x, name=f"{x.name}/defined", type="int32" if is_wide else x.type)
    if not is_wide:
        return flags, [layer("SELECT_V2", [flags, x, constant(x.type, 0)], y)]
    signed = replace(y, name=f"{x.name}/signed")
    return flags, [layer("CAST", [x], signed), layer("MUL", [signed, flags], y)]


def _renumbered(graph: Subgraph, numbers: dict[int, int]) -> Subgraph:
    def renumbered(operator: Operator) -> Operator:
        calls = {name: numbers[operator.options[name]] for name in SUBGRAPH_OPTIONS.get(operator.name, ())}
        return replace(operator, options={**operator.options, **calls})

    return replace(graph, operators=tuple(map(renumbered, graph.operators)))
