"""Generated kernels: the arithmetic of the NumPy kernels as machine code, with one vector in each SIMD lane.

`planner` finds the steps that can be generated and joins them into a `segment`. A family's module (`weighted`,
`pooling`, `arithmetic`, `conversions`) proves that it covers a call, turns the call's KernelData into tables, and
writes the routine that reads them in the small `language`. Routines are independent of shapes, so a model needs few.
Only `compiler` imports llvmlite.
"""
