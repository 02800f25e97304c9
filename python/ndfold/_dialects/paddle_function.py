"""What Paddle's functions share: torch's keywords, and their way with `out`."""

import sys
from typing import Any

from ndfold._dialects.aliases import Aliases
from ndfold._dialects.function import Function
from ndfold._interop.paddle import PaddleKind
from ndfold._ndfold_core import Op, apply, find_op
from ndfold._typing import Array

# Many functions take torch's names for their parameters too.
torch_keywords = Aliases(input="x", A="x", dim="axis", ord="p")

_PADDLE = PaddleKind()
_COPY = find_op("astype")


class PaddleFunction(Function):
    """An `out` that is a Paddle tensor becomes the result, with its shape, dtype and history."""

    def _apply(self, *inputs: Array, out: Array = None, **attributes: Any) -> Any:
        return apply_like_paddle(self._op, *inputs, out=out, **attributes)


def apply_like_paddle(op: Op, *inputs: Array, out: Array = None, **attributes: Any) -> Any:
    """As `apply`. An op of several results takes a tuple for `out`."""
    if isinstance(out, tuple | list):
        results = apply(op, *inputs, **attributes)
        if not isinstance(results, tuple) or len(results) != len(out):
            raise TypeError(f"{op.name}: out must have one tensor for each result, got {len(out)}")
        return tuple(map(_assign, results, out))
    if _PADDLE.matches(out):
        return _assign(apply(op, *inputs, **attributes), out)
    return apply(op, *inputs, out=out, **attributes)


def _assign(result: Array, out: Array) -> Array:
    if not (_PADDLE.matches(result) and _PADDLE.matches(out)):
        return apply(_COPY, result, dtype=result.dtype, out=out)
    sys.modules["paddle"].assign(result, out)
    return out
