"""What kernels are built from: fixed point, requantization, floats, CPUs and maths libraries."""
