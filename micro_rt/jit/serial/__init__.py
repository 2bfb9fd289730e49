"""Generated code for one vector after the other, with neighbouring channels in the SIMD lanes.

It serves sequences, whose vectors depend on each other, and single inferences. Tensors and state lie in one arena, in
their own types as in C. `lowering` turns a call into jobs, and a `stream` runs the jobs of consecutive steps. The loops
over windows, the sums, the roundings, the pools and the arithmetic are those of the code for batches.
"""
