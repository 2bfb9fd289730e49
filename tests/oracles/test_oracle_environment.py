"""The cached environment of tflite-runtime. venv and pip are simulated, since they would need the network."""

import pytest

from micro_rt.errors import InputError
from micro_rt.oracles import environment
from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.environment import cached_python
from micro_rt.toolchains.host import Exit

SPEC = ORACLES["tflite-runtime"]


class Tools:
    """Stands in for the child processes. ``install`` plays pip and returns its exit code."""

    def __init__(self):
        self.has_suitable_python = True
        self.install = lambda: 0
        self.environments_made = 0

    def execute(self, python, *arguments):
        match arguments:
            case ("-c", _):
                code = 0 if self.has_suitable_python else 1
            case ("-m", "venv", folder):
                self.environments_made += 1
                made = folder / environment._PYTHON_IN_VENV
                made.parent.mkdir(parents=True)
                made.write_bytes(b"%d" % self.environments_made)
                code = 0
            case _:
                assert arguments[-2:] == ("tflite-runtime==2.14.0", "numpy<2")
                code = self.install()
        return Exit(code, b"No matching distribution" if code else b"", "")


@pytest.fixture
def tools(tmp_path, monkeypatch):
    simulated = Tools()
    monkeypatch.setenv("MICRO_RT_CACHE", str(tmp_path))
    monkeypatch.setattr(environment, "_execute", simulated.execute)
    return simulated


def test_it_is_set_up_once(tools, tmp_path, capsys):
    assert cached_python(SPEC) == cached_python(SPEC)
    assert tools.environments_made == 1
    assert [each.name for each in tmp_path.iterdir()] == ["tflite-runtime-2.14.0"]
    assert capsys.readouterr().err.count("Installing") == 1


def test_an_interruption_leaves_nothing_behind(tools, tmp_path):
    def interrupt():
        assert not (tmp_path / "tflite-runtime-2.14.0").exists()
        raise KeyboardInterrupt

    tools.install = interrupt
    with pytest.raises(KeyboardInterrupt):
        cached_python(SPEC)
    assert not any(tmp_path.iterdir())


def test_the_slower_of_two_set_ups_takes_the_other_one(tools, tmp_path):
    def be_overtaken():
        tools.install = lambda: 0
        cached_python(SPEC)
        return 0

    tools.install = be_overtaken
    assert cached_python(SPEC).read_bytes() == b"2"
    assert len(list(tmp_path.iterdir())) == 1


def test_it_is_rebuilt_when_its_python_is_gone(tools):
    cached_python(SPEC).unlink()
    assert cached_python(SPEC).read_bytes() == b"2"


def test_a_failure_of_pip_is_shown_and_not_cached(tools, tmp_path):
    tools.install = lambda: 1
    with pytest.raises(InputError, match=r"(?s)--oracle-python.*No matching distribution"):
        cached_python(SPEC)
    assert not any(tmp_path.iterdir())


def test_without_an_old_enough_python_it_says_what_to_do(tools):
    tools.has_suitable_python = False
    with pytest.raises(InputError, match=r"needs Python 3\.11.*--oracle-python"):
        cached_python(SPEC)


def test_an_unusable_cache_folder_names_the_variable(tools, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MICRO_RT_CACHE", str(tmp_path / "file"))
    with pytest.raises(InputError, match="set MICRO_RT_CACHE"):
        cached_python(SPEC)
