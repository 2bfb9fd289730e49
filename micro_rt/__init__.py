"""Predicts, bit for bit, what a model outputs on a micro-controller."""

from typing import TYPE_CHECKING

from micro_kernels.lazy import lazy_names

if TYPE_CHECKING:
    from micro_kernels.status import Status as Status
    from micro_rt.bundles.regression import assert_same_bits as assert_same_bits
    from micro_rt.errors import HazardWarning as HazardWarning
    from micro_rt.errors import InputError as InputError
    from micro_rt.errors import KernelError as KernelError
    from micro_rt.errors import MicroRtError as MicroRtError
    from micro_rt.errors import ModelError as ModelError
    from micro_rt.errors import NotModelledError as NotModelledError
    from micro_rt.errors import StatusError as StatusError
    from micro_rt.errors import UndefinedResultError as UndefinedResultError
    from micro_rt.model.one_layer import constant as constant
    from micro_rt.model.one_layer import one_layer_model as one_layer_model
    from micro_rt.model.one_layer import tensor as tensor
    from micro_rt.model.reader import load as load
    from micro_rt.readers.dumps import read_dump as read_dump
    from micro_rt.runtime.api import run as run
    from micro_rt.runtime.api import trace as trace
    from micro_rt.runtime.interpreter import Interpreter as Interpreter
    from micro_rt.runtime.user_kernels.c_kernel import CKernel as CKernel
    from micro_rt.runtime.user_kernels.layer import Layer as Layer
    from micro_rt.workbench.format_comparison import compare_format as compare_format
    from micro_rt.workbench.formats import stored_as as stored_as
    from micro_rt.workbench.kernel_comparison import compare_kernel as compare_kernel
else:
    _MODULES = {
        "Status": "micro_kernels.status",
        "HazardWarning": "micro_rt.errors",
        "InputError": "micro_rt.errors",
        "KernelError": "micro_rt.errors",
        "MicroRtError": "micro_rt.errors",
        "ModelError": "micro_rt.errors",
        "NotModelledError": "micro_rt.errors",
        "StatusError": "micro_rt.errors",
        "UndefinedResultError": "micro_rt.errors",
        "load": "micro_rt.model.reader",
        "constant": "micro_rt.model.one_layer",
        "one_layer_model": "micro_rt.model.one_layer",
        "tensor": "micro_rt.model.one_layer",
        "assert_same_bits": "micro_rt.bundles.regression",
        "compare_format": "micro_rt.workbench.format_comparison",
        "stored_as": "micro_rt.workbench.formats",
        "compare_kernel": "micro_rt.workbench.kernel_comparison",
        "run": "micro_rt.runtime.api",
        "trace": "micro_rt.runtime.api",
        "Interpreter": "micro_rt.runtime.interpreter",
        "CKernel": "micro_rt.runtime.user_kernels.c_kernel",
        "Layer": "micro_rt.runtime.user_kernels.layer",
        "read_dump": "micro_rt.readers.dumps",
    }
    __all__, __getattr__, __dir__ = lazy_names(globals(), _MODULES)
