"""The folders of the repository that tests read."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "golden"
MODELS = GOLDEN / "models"
