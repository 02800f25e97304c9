"""Joining libraries that have no entry points, without ever being the one to import them."""

import sys
from collections.abc import Sequence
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
    """An import finder that lets the usual one load a library, and then loads its plug-in."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _PLUGINS else None
        if spec is None or spec.loader is None or spec.origin is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_join(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # A zip file's loader serves all its modules.
                import_module(_PLUGINS[name])

        spec.loader.exec_module = execute_and_join  # type: ignore[method-assign]
        return spec


def join_libraries() -> None:
    """Load the plug-ins of the libraries that are loaded, and the others' when those are."""
    sys.meta_path.insert(
        sys.meta_path.index(PathFinder) if PathFinder in sys.meta_path else 0, _Watcher
    )
    for library, plugin in _PLUGINS.items():
        if sys.modules.get(library) is not None:
            import_module(plugin)
