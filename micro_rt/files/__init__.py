"""Whole files, text and C source, with no notion of models."""
