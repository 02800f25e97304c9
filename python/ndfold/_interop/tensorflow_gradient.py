"""A routine as a step of TensorFlow's, with its derivative. This module imports TensorFlow."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ndfold._interop.kind import unshared
from ndfold._interop.routine import Routine
from ndfold._interop.tensorflow import view_of
from ndfold._typing import Array


def call(routine: Routine, tensors: Sequence[Array]) -> list[Array]:
    """The routine's results, with their history."""
    if not tf.executing_eagerly():
        # The backward pass is another graph, which can reach only the tensors of this one.
        tensors = [*map(tf.identity, tensors)]
    results = _run(routine, tensors)
    # Each result is a step of its own. TensorFlow would pass zeros for an unused one, which give
    # NaN where its derivative is infinite.
    return [
        _with_gradient(routine, tensors, place, result) if _is_inexact(result) else result
        for place, result in enumerate(results)
    ]


def _run(routine: Routine, tensors: Sequence[Array]) -> list[Array]:
    def on_host(*operands: Array) -> list[NDArray[Any]]:
        results = routine.run([*map(view_of, operands)])
        return [np.asarray(unshared(result)) for result in results]

    if tf.executing_eagerly():
        return [*map(tf.convert_to_tensor, on_host(*tensors))]
    dtypes = [tf.as_dtype(spec.dtype.name) for spec in routine.results]
    constants = [*map(tf.stop_gradient, tensors)]
    results: list[Array] = tf.numpy_function(on_host, constants, dtypes, name="ndfold")
    for result, spec in zip(results, routine.results, strict=True):
        result.set_shape(spec.shape)
    return results


def _with_gradient(routine: Routine, tensors: Sequence[Array], place: int, result: Array) -> Array:
    varied = [i for i, x in enumerate(tensors) if _is_inexact(x)]

    def backward(cotangent: Array) -> list[Array]:
        """It is another such step, so there are derivatives of every order."""
        specs = [spec if i == place else None for i, spec in enumerate(routine.results)]
        # The gradient of a gather arrives as slices.
        return call(routine.pull_back(varied, specs), [*tensors, tf.convert_to_tensor(cotangent)])

    @tf.custom_gradient
    def ndfold(*_: Array) -> tuple[Array, Callable[[Array], list[Array]]]:
        return result, backward

    return ndfold(*[tensors[i] for i in varied]) if varied else result


def _is_inexact(tensor: Array) -> bool:
    return bool(tensor.dtype.is_floating or tensor.dtype.is_complex)
