"""Joining libraries that have no entry points, without ever being the one to import them."""

import sys
from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

# Each library, and the module that registers ndfold with it.
_PLUGINS = {
    "pandas": "ndfold.pandas",
    "threadpoolctl": "ndfold._threadpool",
    "xarray": "ndfold.xarray",
}


class _Watcher:
    """An import finder that lets the usual one load some modules, and then reports each by name."""

    def __init__(self, names: Collection[str], report: Callable[[str], object]) -> None:
        self._names, self._report = names, report

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._names else None
        if spec is None or spec.loader is None or spec.origin is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_report(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # A zip file's loader serves all its modules.
                self._report(name)

        spec.loader.exec_module = execute_and_report  # type: ignore[method-assign]
        return spec


def when_loaded(names: Collection[str], report: Callable[[str], object]) -> Callable[[], None]:
    """Report the modules that are loaded, and the others when they are. The result stops that."""
    watcher = _Watcher(names, report)
    sys.meta_path.insert(
        sys.meta_path.index(PathFinder) if PathFinder in sys.meta_path else 0, watcher
    )
    for name in names:
        if sys.modules.get(name) is not None:
            report(name)
    return lambda: sys.meta_path.remove(watcher)


def join_libraries() -> None:
    """Load the plug-ins of the libraries that are loaded, and the others' when those are."""
    when_loaded(_PLUGINS, lambda library: import_module(_PLUGINS[library]))
