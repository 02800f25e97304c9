"""What any installation must do, with no extra. Every wheel is tested with this file."""

import importlib.resources
import json
import math
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import ndfold as nf
from harness.manual import ROOT, assert_page_runs, before_torch


def test_the_first_screen_of_the_readme(tmp_path):
    assert_page_runs(before_torch((ROOT / "README.md").read_text("utf-8")), tmp_path)


@pytest.mark.parametrize("instruction_set", nf.instruction_sets())
def test_sums_are_exact_with_each_instruction_set(instruction_set):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 1001)) * 10.0 ** rng.integers(-12, 12, (300, 1001))
    nf.cap_instruction_set(instruction_set)
    assert nf.sum(x, axis=1).tolist() == [math.fsum(row) for row in x]
    assert nf.sum(x, axis=0).tolist() == [math.fsum(column) for column in x.T]


def test_an_error_of_the_engine_reaches_python():
    with pytest.raises(np.exceptions.AxisError, match="axis 2"):
        nf.sum(np.ones(3), axis=2)


def test_the_command_is_installed(tmp_path):
    np.save(tmp_path / "x.npy", [3.0, 4.0])
    command = [Path(sysconfig.get_path("scripts"), "ndfold"), "stats", "--json", tmp_path / "x.npy"]
    assert json.loads(subprocess.check_output(command))["files"][0]["total"]["norm2"] == 5


@pytest.mark.parametrize("name", ["py.typed", "_ndfold_core.pyi"])
def test_type_information_is_installed(name):
    assert importlib.resources.files("ndfold").joinpath(name).is_file()
