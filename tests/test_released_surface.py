"""Names, signatures, flags, exit codes, JSON keys, C names and target names that a release offered are kept for good.

released_surface.txt is `surface()` as the released code gave it. A later release adds words to it, and removes none.
Of a model, a tensor and a CPU, it gains only the attributes that the manual shows.
"""

from tests.support.paths import ROOT
from tests.support.surface import surface


def test_nothing_that_was_released_is_lost(tmp_path, monkeypatch):
    (tmp_path / "golden").symlink_to(ROOT / "golden")
    monkeypatch.chdir(tmp_path)
    today = surface()
    lines = (ROOT / "tests" / "released_surface.txt").read_text(encoding="utf-8").splitlines()
    released = [(subject, word) for subject, words in (line.split(" | ") for line in lines) for word in words.split()]
    assert released
    assert [(subject, word) for subject, word in released if word not in today.get(subject, ())] == []
