"""The days of which TFLM is a runtime of its own. Every run imports this module, so it imports nothing."""

SNAPSHOTS = {
    "tflm-2023.02": ("2023-02-27", "4e62ea7"),
    "tflm-2023.10": ("2023-10-10", "0.dev20231010131554"),
    "tflm-2025.01": ("2025-01-07", "0.dev20250107191040"),
    "tflm-2025.10": ("2025-10-16", "0.dev20251016213356"),
}
"""By name: the day, and the wheel or the commit."""
