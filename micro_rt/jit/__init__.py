"""Generated kernels. They accelerate the NumPy kernels and are tested against them."""
