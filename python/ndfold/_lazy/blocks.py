"""What the graphs share: operands cut like the input, and blocks that hold several results."""

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from ndfold._interop.columns import Nullable
from ndfold._interop.dask import is_dask_array, without_empty_chunks
from ndfold._interop.kinds import convert, to_native
from ndfold._interop.wrappers import is_masked
from ndfold._typing import Array

Chunks = tuple[tuple[int, ...], ...]


def as_operand(caller: str, x: Array) -> Array:
    """A Dask array, a masked one or NumPy's. None and True stay."""
    if x is None or x is True:
        return x
    if isinstance(x, Nullable):
        x = convert(caller, x.as_array)
    if is_dask_array(x):
        return without_empty_chunks(x)
    return x if is_masked(x) else np.asarray(to_native(caller, x))


def in_memory(caller: str, role: str, x: Array) -> Array:
    """An operand that every task needs whole."""
    if is_dask_array(x):
        raise TypeError(f"{caller}: {role} cannot be a Dask array; call its compute() first")
    return x if x is None or type(x) in (int, float) else to_native(caller, x)


def has_mask(x: Array) -> bool:
    """Whether `x` declares one. Its blocks may prove to be masked without that."""
    return is_masked(da.utils.meta_from_array(x) if is_dask_array(x) else x)


def cut_like(x: Array, operand: Array) -> Array:
    """With a block for each of `x`'s, except along the axes where it is broadcast."""
    if operand is None or operand is True:
        return operand
    operand = operand[(None,) * (x.ndim - operand.ndim)]
    chunks = tuple(
        (1,) if n == 1 and m != 1 else c
        for n, m, c in zip(operand.shape, x.shape, x.chunks, strict=True)
    )
    if not isinstance(operand, da.Array):
        return da.from_array(operand, chunks, asarray=False)
    return operand if operand.chunks == chunks else operand.rechunk(chunks)


def map_bundles(function: Callable[..., Any], operands: Sequence[Array], chunks: Chunks) -> Array:
    """An array whose blocks are whatever `function` makes of the operands' blocks."""
    meta = np.empty((0,) * len(chunks), object)
    return da.map_blocks(function, *operands, chunks=chunks, meta=meta)


def unbundle(
    bundles: Array,
    key: Any,
    dtype: np.dtype[Any],
    *,
    is_masked: bool,
    leading: tuple[int, ...] = (),
    dropped: Sequence[int] = (),
) -> Array:
    """One result of each bundle, with the `leading` extents first and without `dropped` axes."""
    axes = tuple(range(bundles.ndim))
    added = {bundles.ndim + i: extent for i, extent in enumerate(leading)}
    kept = (*added, *(axis for axis in axes if axis not in dropped))
    meta = (np.ma.empty if is_masked else np.empty)((0,) * len(kept), dtype)
    return da.blockwise(
        _pick, kept, bundles, axes, key, None, new_axes=added, concatenate=False, meta=meta
    )


def _pick(bundle: Any, key: Any) -> Array:
    while isinstance(bundle, list):  # A dropped axis comes as a list of its one block.
        (bundle,) = bundle
    return bundle[key]
