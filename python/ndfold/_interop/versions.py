"""The oldest releases of the frameworks that work."""

import functools
import re
import sys

OLDEST = {"jax": "0.7", "torch": "2.7"}


def require_supported(framework: str) -> None:
    """Refuse an older release of a framework that is loaded, before it fails in some other way."""
    version = str(sys.modules[framework].__version__)
    if _numbers(version) < _numbers(OLDEST[framework]):
        raise too_old(framework)


def too_old(framework: str) -> ImportError:
    """The error that names the release which is needed."""
    return ImportError(
        f"ndfold needs {framework} {OLDEST[framework]} or later, but this is "
        f"{sys.modules[framework].__version__}"
    )


@functools.cache
def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
