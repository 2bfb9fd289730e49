"""TFLM on any day since February 2023: today's table, with the later changes taken back."""
