"""micro-rt's plug-in for pytest: every bundle is a test, and ``--update-golden`` writes it anew.

pytest loads this module in every project of an environment. It therefore stands outside the package, and imports
micro-rt only when a bundle's test runs.
"""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

_MANIFEST = "manifest.json"
_UPDATED = "micro-rt updated"


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser) -> Generator[None, None, None]:
    """The option is added after the project's own, since pytest refuses to start if two have one name."""
    yield
    if not hasattr(parser.parse_known_args([]), "update_golden"):
        explanation = "write each micro-rt bundle anew, from its model and its inputs"
        parser.getgroup("micro-rt").addoption("--update-golden", action="store_true", help=explanation)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name == _MANIFEST and _is_bundle(file_path):
        return BundleFile.from_parent(parent, path=file_path)
    return None


def pytest_terminal_summary(terminalreporter: Any) -> None:
    for report in terminalreporter.getreports("passed"):
        for name, text in getattr(report, "user_properties", ()):
            if name == _UPDATED:
                terminalreporter.write_line(text)


def _is_bundle(manifest: Path) -> bool:
    """Either sign is enough, so that a damaged bundle fails instead of dropping out of the suite."""
    try:
        with manifest.open("rb") as file:
            head = b"".join(file.read(256).split())
        return b'"tool":"micro-rt"' in head or manifest.with_name("golden_selftest.c").exists()
    except OSError:
        return False


class BundleFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield BundleItem.from_parent(self, name="replay")


class BundleItem(pytest.Item):
    def runtest(self) -> None:
        from micro_rt.bundles.regression import assert_bundle_holds
        from micro_rt.bundles.renewal import renew_bundle
        from micro_rt.errors import MicroRtError

        folder, is_update = self.path.parent, self.config.getoption("update_golden", False) is True
        try:
            if is_update and (changed := renew_bundle(folder)):
                self.user_properties.append((_UPDATED, f"updated {', '.join(changed)} in {folder}"))
            assert_bundle_holds(folder)
        except (AssertionError, MicroRtError) as error:
            advice = "" if is_update else "\nIf this change is intended, run pytest with --update-golden."
            raise pytest.fail.Exception(f"{error}{advice}", pytrace=False) from None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"bundle {self.path.parent.name}"
