"""Building a C or C++ program against the installed package, as its users do."""

import os
import subprocess
from pathlib import Path

import pytest

COMPILERS = {".c": ["cc", "-std=c99"], ".cpp": ["c++", "-std=c++20"]}


def installed(variable, package):
    """The prefix that an environment variable names. Without one, the test is skipped."""
    if not os.environ.get(variable):
        pytest.skip(f"needs {variable}, where {package} is installed")
    return Path(os.environ[variable])


def output_of(*command, **variables):
    """The test fails unless the command ends with status 0."""
    finished = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def build_and_run(source, folder, *flags):
    """Builds `source` into `folder`. The test fails unless the program ends with status 0."""
    prefix, program = installed("NDFOLD_PREFIX", "the C++ package"), folder / source.stem
    libraries = [*prefix.glob("lib*/libndfold.a"), "-lstdc++", "-lm"]
    build = [*COMPILERS[source.suffix], f"-I{prefix}/include", source, *libraries, *flags]
    output_of(*build, "-o", program)
    output_of(program)
