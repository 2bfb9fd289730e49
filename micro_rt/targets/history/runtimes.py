"""The snapshots as runtimes. Wheels of their time have assertions on, as default firmware has."""

from dataclasses import replace

from micro_rt.targets.history.assertions import with_assertions
from micro_rt.targets.history.changes import tflm_as_of
from micro_rt.targets.history.snapshots import SNAPSHOTS
from micro_rt.targets.tflm import FLOAT32_SCALES, TFLM

RUNTIMES = tuple(
    replace(
        with_assertions(tflm_as_of(day)),
        name=name,
        upstream=f"tflite-micro {version} of {day}, reference kernels, assertions on",
        options=tuple(option for option in TFLM.options if option is not FLOAT32_SCALES),
        verified=(name,),
    )
    for name, (day, version) in SNAPSHOTS.items()
)
