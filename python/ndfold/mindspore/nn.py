"""`Cell`."""

import functools
from typing import Any

from ndfold._transforms.compiled import Compiled
from ndfold._transforms.trees import flatten, is_array, unflatten
from ndfold.mindspore._tensor import to_native, wrap
from ndfold.mindspore.context import GRAPH_MODE, get_context

__all__ = ["Cell"]


class Cell:
    """A subclass defines `construct`, and its instances are called.

    In GRAPH_MODE the call goes through `ndfold.compile`, so `construct` runs once for each
    signature, and the attributes that it reads are constants from then on.
    """

    def construct(self, *_args: Any, **_kwargs: Any) -> Any:
        """The computation. Its arrays arrive as Tensors."""
        raise AttributeError(f"{type(self).__name__} does not define construct")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """What `construct` gives, with the same bits in either mode."""
        run = self._compiled if get_context("mode") == GRAPH_MODE else self._on_tensors
        args, kwargs = _with_tensors((args, kwargs))
        return _with_tensors(run(*args, **kwargs))

    def __getstate__(self) -> dict[str, Any]:
        # A copy must record its own attributes.
        return {key: value for key, value in vars(self).items() if key != "_compiled"}

    @functools.cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self._on_tensors)

    def _on_tensors(self, /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = _with_tensors((args, kwargs))
        return self.construct(*args, **kwargs)


def _with_tensors(tree: Any) -> Any:
    arrays, structure = flatten(tree, is_array)
    return unflatten(structure, [wrap(to_native(x)) for x in arrays])
