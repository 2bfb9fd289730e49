"""Whole files, their signatures, text, numbers and C source, with no notion of graphs or tensors."""
