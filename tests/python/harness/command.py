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
def means(run_json):
    """Runs `stats` on one file, and gives its exit code, each tensor's mean by name, and stderr."""

    def of_file(*arguments):
        code, document, err = run_json("stats", *arguments)
        (file,) = document["files"]
        assert (file["error"] is not None) == (code == 2)
        assert file["error"] is None or file.get("total", {}).get("norm2") is None
        return code, {tensor["name"]: tensor["mean"] for tensor in file["tensors"]}, err

    return of_file


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes small tensors take the ways of huge ones."""
    monkeypatch.setattr(blocks, "MOST_MAPPED", 29)
    monkeypatch.setattr(blocks, "MOST_DECODED", 23)
    monkeypatch.setattr(blocks, "MOST_RESULTS", 11)
    monkeypatch.setattr(streamed, "MOST_DECODED", 23)
    monkeypatch.setattr(comparison, "_MOST_ELEMENTS", 17)


def integer_note(path, count, names):
    return (
        f"ndfold: {path}: note: the total counts {count} beside the floats: {names}; "
        "--exclude leaves tensors out\n"
    )
