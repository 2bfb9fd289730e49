"""The numerics of four other embedded stacks: ``cambricon``, ``funasr``, ``graphengine`` and ``nnacl``.

A kernel takes its parameters, then its inputs, then its outputs; it fills the outputs and returns a ``Status``. A wrong
dtype gives ``UNSUPPORTED_TYPE``. A wrong shape, a value outside the domain, or one for which the upstream code has no
defined result, gives ``FAILED_CHECK_CONDITION``. A kernel that fails writes nothing. An output may be an input.
"""
