"""``.tflite`` and ``.circle`` files to an immutable graph, and back."""
