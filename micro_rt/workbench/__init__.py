"""For those who write kernels: a kernel beside its target, and a model in other storage formats."""
