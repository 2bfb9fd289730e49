"""The operators' kernels, one module per family."""
