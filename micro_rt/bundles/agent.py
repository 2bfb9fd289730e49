"""What ``--serve`` adds to a bundle: the agent that runs any vectors that ``validate`` sends to the board."""

import zlib

from micro_rt.bundles.c_export import render
from micro_rt.bundles.layers import places_of
from micro_rt.oracles import frames
from micro_rt.runtime.program import Program

AGENT = "golden_serve.c"


def export_agent(program: Program, prefix: str) -> dict[str, bytes]:
    model = program.model
    context = {
        "frames": frames,
        "model_checksum": zlib.crc32(model.source),
        "sequence": program.keeps_state,
        "inputs": frames.offsets(model.inputs),
        "outputs": frames.offsets(model.outputs),
        "places": places_of(model),
    }
    return {AGENT: render(AGENT, prefix, **context)}
