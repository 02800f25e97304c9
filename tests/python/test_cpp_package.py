"""The installed package serves builds that link it dynamically, or that do without CMake."""

import shlex
import shutil
import sys

import pytest

import ndfold as nf
from harness.compiled import COMPILERS, installed, output_of
from harness.manual import ROOT

RELEASED_PROGRAMS = sorted(ROOT.glob("tests/releases/*/program.c*"))
EXAMPLE = ROOT / "examples" / "cpp"


@pytest.fixture
def prefix(tmp_path):
    """A copy, since the package may be moved."""
    package = installed("NDFOLD_PREFIX", "the C++ package")
    return shutil.copytree(package, tmp_path / "moved", symlinks=True)


@pytest.fixture
def libraries(prefix):
    (folder,) = prefix.glob("lib*")
    return folder


@pytest.fixture
def pkg_config(libraries):
    if shutil.which("pkg-config") is None:
        pytest.skip("needs pkg-config")
    path = str(libraries / "pkgconfig")
    return lambda *flags: shlex.split(
        output_of("pkg-config", *flags, "ndfold", PKG_CONFIG_PATH=path)
    )


def test_pkg_config_has_the_version(pkg_config):
    assert pkg_config("--modversion") == [nf.__version__]


@pytest.mark.parametrize("source", RELEASED_PROGRAMS, ids=lambda source: source.name)
def test_pkg_config_links_the_shared_library(source, pkg_config, libraries, tmp_path):
    """These programs use every public header."""
    (libraries / "libndfold.a").unlink()
    program = tmp_path / "program"
    output_of(*COMPILERS[source.suffix], source, *pkg_config("--cflags", "--libs"), "-o", program)
    output_of(program, LD_LIBRARY_PATH=str(libraries))


def test_pkg_config_links_the_static_library_into_c(pkg_config, libraries, tmp_path):
    for shared in libraries.glob("libndfold.so*"):
        shared.unlink()
    program, flags = tmp_path / "program", pkg_config("--static", "--cflags", "--libs")
    output_of(*COMPILERS[".c"], ROOT / "tests/c/ggml_api_test.c", *flags, "-o", program)
    output_of(program)


def test_cmake_links_the_shared_library(prefix, libraries, tmp_path):
    project, build = shutil.copytree(EXAMPLE, tmp_path / "project"), tmp_path / "build"
    listing = project / "CMakeLists.txt"
    listing.write_text(listing.read_text().replace("ndfold::ndfold", "ndfold::shared"))
    output_of("cmake", "-S", project, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    assert output_of(build / "example") == (EXAMPLE / "expected_output.txt").read_text()
    assert str(libraries / "libndfold.so") in output_of("ldd", build / "example")


def test_the_shared_library_stays_loaded_for_its_threads(libraries):
    code = f"""import ctypes, _ctypes
_ctypes.dlclose(ctypes.CDLL({str(libraries / "libndfold.so")!r})._handle)
print(open("/proc/self/maps").read())"""
    assert "libndfold.so" in output_of(sys.executable, "-c", code)
