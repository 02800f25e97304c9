"""Fixtures for tests of the command line, which `conftest` offers to them."""

import json

import pytest

from ndfold._cli import comparison
from ndfold._cli.main import main
from ndfold._readers import blocks, streamed


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main([str(x) for x in arguments]), *capsys.readouterr())


@pytest.fixture
def run_json(run):
    """The same with `--json`, and with stdout parsed strictly."""

    def parsed(command, *arguments):
        code, out, err = run(command, "--json", *arguments)
        return code, json.loads(out, parse_constant=pytest.fail), err

    return parsed


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes small tensors take the ways of huge ones."""
    monkeypatch.setattr(blocks, "MOST_MAPPED", 29)
    monkeypatch.setattr(blocks, "MOST_DECODED", 23)
    monkeypatch.setattr(blocks, "MOST_RESULTS", 11)
    monkeypatch.setattr(streamed, "MOST_DECODED", 23)
    monkeypatch.setattr(comparison, "_MOST_ELEMENTS", 17)
