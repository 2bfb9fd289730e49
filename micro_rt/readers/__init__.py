"""Readers of users' files: input vectors and device dumps."""
