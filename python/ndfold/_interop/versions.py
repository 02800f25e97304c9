"""The oldest releases of the frameworks that work."""

import functools
import re
import sys

OLDEST_TORCH = "2.7"
OLDEST_JAX = "0.4.35"
OLDEST_JAX_FOR_TRACERS = "0.7"
OLDEST_PANDAS = "3.0"


def require(framework: str, oldest: str, purpose: str = "") -> None:
    """Refuse an older release of a framework that is loaded, before it fails in some other way."""
    if _numbers(str(sys.modules[framework].__version__)) < _numbers(oldest):
        raise too_old(framework, oldest, purpose)


def too_old(framework: str, oldest: str, purpose: str = "") -> ImportError:
    """The error that names the release which is needed."""
    needs = f"ndfold needs {framework} {oldest} or later {purpose}".rstrip()
    return ImportError(f"{needs}, but this is {sys.modules[framework].__version__}")


@functools.cache
def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
