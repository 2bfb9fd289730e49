"""Predicts, bit for bit, what a model outputs on a micro-controller."""
