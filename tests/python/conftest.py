import os

import pytest

import ndfold as nf
from harness import devices
from harness.command import means, run, run_json, small_blocks  # noqa: F401


def pytest_addoption(parser):
    parser.addoption("--fuzz-minutes", type=float, default=0, help="fuzz on, with fresh seeds")


def pytest_configure(config):
    config.addinivalue_line("markers", "no_sanitizer(reason): cannot run under AddressSanitizer")


def pytest_runtest_setup(item):
    marker = item.get_closest_marker("no_sanitizer")
    if marker and "asan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip(f"under the sanitizer: {marker.args[0]}")


@pytest.fixture(params=devices.available(), ids=lambda device: device.name)
def device(request):
    """Each test that takes this runs on every device that the machine has."""
    return request.param


@pytest.fixture(autouse=True)
def restore_settings():
    threads, instruction_set = nf.num_threads(), nf.instruction_set()
    yield
    nf.set_num_threads(threads)
    nf.cap_instruction_set(instruction_set)
