"""The steps of a random chain. Each draws arguments, mostly valid, for operands `x` and `y`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

DTYPES = ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
NUMBERS = [True, 0, 2, 3, -1, 0.5, -2.0, 1 + 2j]

UNARY = ["negative", "positive", "abs", "sign", "square", "sqrt", "reciprocal", "exp", "log"]
UNARY += ["conj", "isnan", "isinf", "isfinite", "logical_not", "bitwise_invert"]
BINARY = ["add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "minimum"]
BINARY += ["maximum", "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BINARY += ["logical_and", "logical_or", "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"]
APPROXIMATE = {"exp", "log", "pow"}
APPROXIMATE_IF_COMPLEX = {"abs", "sign", "square", "sqrt", "reciprocal", "multiply", "divide"}


class Step(NamedTuple):
    name: str
    call: Callable  # Of a namespace and the two operands.
    is_approximate: bool = False
    writes: bool = False


def random_array(rng, shape):
    dtype = np.dtype(rng.choice(DTYPES))
    parts = np.random.default_rng(rng.getrandbits(32)).integers(-12, 13, (2, *shape))
    if dtype.kind == "c":
        return np.array(parts[0] / 4 + 1j * parts[1], dtype)
    return np.array(parts[0] / 4 if dtype.kind == "f" else parts[0]).astype(dtype)


def _call(name, *arguments, **options):
    return Step(
        f"{name}{arguments}{options}",
        lambda xp, x, _: getattr(xp, name)(x, *arguments, **options),
    )


def _axis(rng, ndim):
    return ndim if ndim == 0 or rng.random() < 0.03 else rng.randrange(-ndim, ndim)


def _key(rng, shape):
    def part(n):
        if rng.random() < 0.3:
            return rng.randint(-n, n)
        start, stop = (rng.choice([None, None, rng.randint(-n - 1, n + 1)]) for _ in range(2))
        return slice(start, stop, rng.choice([None, None, -1, 2, -2]))

    named = rng.randint(0, len(shape))
    front = rng.randint(0, named)
    # With an ellipsis NumPy gives a 0-d view, as we do, in place of a scalar.
    key = [*map(part, shape[:front]), ..., *map(part, shape[len(shape) - named + front :])]
    if rng.random() < 0.3:
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def _partner(rng, x):
    """Another operand for `x`, as a function of the namespace and the chain's `y`."""
    shape = [rng.choice([n, n, 1]) for n in x.shape[rng.randint(0, x.ndim) :]]
    number, array = rng.choice(NUMBERS), random_array(rng, shape)
    return rng.choice(
        [(number, lambda *_: number), (array, lambda xp, _: xp.asarray(array))] * 2
        + [("y", lambda _, y: y)]
    )


def index(rng, x, _):
    key = _key(rng, x.shape)
    return Step(f"index {key}", lambda _, x, __: x[key])


def reshape(rng, x, _):
    shape = [1] * rng.randint(1, 4)
    for extent in x.shape:
        for factor in (2, extent // 2) if extent % 2 == 0 else (extent,):
            shape[rng.randrange(len(shape))] *= factor
    if rng.random() < 0.4:
        shape[rng.randrange(len(shape))] = rng.choice([-1, -1, 5])
    return _call("reshape", tuple(shape))


def _broadcast_first(xp, x, y):
    first = xp.broadcast_arrays(x, y)[0]
    # NumPy still lets these views be written.
    return np.broadcast_to(x, first.shape) if xp is np and first.shape != x.shape else first


def view(rng, x, _):
    a, b = _axis(rng, x.ndim), _axis(rng, x.ndim)
    moves = [_call(name, a, b) for name in ("swapaxes", "moveaxis", "rollaxis")]
    whole = ["ravel", "transpose", "matrix_transpose", "squeeze", "real", "copy"]
    if x.dtype.kind == "c":  # Otherwise ours is one zero repeated, and NumPy's a new array.
        whole.append("imag")
    return rng.choice(
        [
            *moves,
            *map(_call, whole),
            _call("permute_dims", tuple(rng.sample(range(x.ndim), x.ndim))),
            _call("expand_dims", _axis(rng, x.ndim + 1)),
            _call("flip", a),
            _call("broadcast_to", (2, *(3 if n == 1 else n for n in x.shape))),
            Step("broadcast_arrays", _broadcast_first),
            Step(f"unstack {a}", lambda xp, x, _: xp.unstack(x[None, ..., None], axis=a)[-1]),
        ]
    )


def join(rng, x, _):
    name, axis = rng.choice(["concatenate", "stack"]), _axis(rng, x.ndim)
    other = random_array(rng, x.shape)
    return rng.choice(
        [
            Step(f"{name} {axis}", lambda xp, x, _: getattr(xp, name)([x, other, x], axis=axis)),
            Step(f"{name} y {axis}", lambda xp, x, y: getattr(xp, name)((x, y), axis=axis)),
            Step("asarray", lambda xp, x, _: xp.asarray([x, other])),
            _call("tile", tuple(rng.randint(1, 2) for _ in range(rng.randint(1, 3)))),
        ]
    )


def take(rng, x, _):
    if x.size == 0 or x.ndim == 0:
        return _call("copy")
    axis = rng.randrange(x.ndim)
    extent, draw = x.shape[axis], np.random.default_rng(rng.getrandbits(32)).integers
    along = draw(-extent, extent, (*x.shape[:axis], 2, *x.shape[axis + 1 :]))
    return rng.choice(
        [_call("take", draw(-extent, extent + 1, 3), axis), _call("take_along_axis", along, axis)]
    )


def _keeps_the_values_defined(source, target):
    """NumPy warns when it drops imaginary parts, and a float may not fit in an integer."""
    return np.can_cast(source, target, "same_kind") or np.dtype(source).kind in "iu"


def cast(rng, x, _):
    dtypes = [dtype for dtype in DTYPES if _keeps_the_values_defined(x.dtype, dtype)]
    return _call("astype", rng.choice(["bool", *dtypes]), copy=rng.random() < 0.7)


def unary(rng, x, _):
    name = rng.choice(UNARY)
    if name == "reciprocal" and x.dtype.kind in "biu":  # NumPy leaves that of 0 to the processor.
        name = "sign"
    is_complex = x.dtype.kind == "c"
    return _call(name)._replace(
        is_approximate=name in APPROXIMATE or (is_complex and name in APPROXIMATE_IF_COMPLEX)
    )


def binary(rng, x, y):
    name, (shown, partner), order = rng.choice(BINARY), _partner(rng, x), rng.choice([1, -1])
    is_complex = np.result_type(x, partner(np, y)).kind == "c"
    return Step(
        f"{name} {shown!r} {order}",
        lambda xp, x, y: getattr(xp, name)(*(x, partner(xp, y))[::order]),
        is_approximate=name in APPROXIMATE or (is_complex and name in APPROXIMATE_IF_COMPLEX),
    )


def select(rng, x, _):
    other, mask = random_array(rng, x.shape[1:]), random_array(rng, x.shape).real > 0
    if x.dtype.kind != "c" and rng.random() < 0.5:
        return _call("clip", rng.choice([None, 0, 0.5]), rng.choice([2, 2.5]))
    return Step(f"where {other!r}", lambda xp, x, _: xp.where(mask, x, other))


def assign(rng, x, y):
    key = _key(rng, x.shape)
    from_y = _keeps_the_values_defined(y.dtype, x.dtype) and rng.random() < 0.5

    def call(_, x, y):
        # NumPy's own assignment is not safe for every overlap.
        x[key]  # A bad key comes before read-only memory.
        x[key] = (y.copy() if isinstance(y, np.ndarray) else y) if from_y else 1
        return x

    return Step(f"assign {key} {from_y}", call, writes=True)


STEPS = [index, index, reshape, view, view, view, join, take, cast, unary, binary, binary]
STEPS += [select, assign]
