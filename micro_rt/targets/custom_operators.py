"""Advice for a custom operator that a runtime's table lacks. One that it has is an entry under its custom code."""

_ADVICE = {
    "ethos-u": "Vela compiled this part of the model for an Ethos-U NPU. Use the model from before Vela",
    "edgetpu-custom-op": "this part of the model is compiled for an Edge TPU. Use the model from before that compiler",
    "Neutron": "this part of the model is compiled for NXP's Neutron NPU. Use the model from before that converter",
    "XC_": "XMOS's optimizer made it. Use the model from before that tool",
    "Lce": "it belongs to Larq Compute Engine. Convert the model with builtin operators only",
    "Signal": "it belongs to TFLM's signal library. Use a TFLM that has it, or compute the features outside the model",
    "TFLite_Detection_PostProcess": "it decodes detections. Use TFLM, or export the raw boxes and scores as outputs",
    "CIRCULAR_BUFFER": "it keeps a stream's history. Use TFLM, resource variables, or an input and an output",
    "TFLM_DECODE": "it expands compressed weights. Use a TFLM that has it, or the model from before compression",
    "Flex": "it needs TensorFlow itself. Convert the model with builtin operators only",
}
_OTHERWISE = "only the firmware knows its kernel. Export the model without it, or the parts before and after it"


def why_refused(custom_code: str) -> str:
    advice = next((text for prefix, text in _ADVICE.items() if custom_code.startswith(prefix)), _OTHERWISE)
    return f"{custom_code!r} is a custom operator: {advice}"
