"""Our dtypes in xarray's questions about dtypes. This module imports xarray.

xarray puts those questions to NumPy wherever it has no other namespace, as for a Dask array that
was made of a Tensor. NumPy then answers that our float64 is no floating dtype, and NaN is no longer
skipped. Neither library has a place to plug in, and NumPy's dtypes cannot be subclassed.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from xarray.core import dtypes

from ndfold._ndfold_core import DType


def _taking_our_dtypes(question: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(question)
    def asked(dtype: Any, *args: Any, **kwargs: Any) -> Any:
        # NumPy does not count bfloat16 as floating either.
        if isinstance(dtype, DType):
            dtype = np.dtype(np.float32) if dtype is DType.bfloat16 else dtype.dtype
        return question(dtype, *args, **kwargs)

    return asked


def teach_xarray() -> None:
    """Nothing changes for any other dtype."""
    for name in vars(dtypes).keys() & {"isdtype", "maybe_promote"}:
        setattr(dtypes, name, _taking_our_dtypes(getattr(dtypes, name)))
