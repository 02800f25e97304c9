"""Kinds of data. Each takes a generator, a shape (slices, length) and a dtype."""

import math
import zlib

import numpy as np

from harness.dtypes import BOOL, FLOATS, FORMATS, bits_of
from harness.reference import split_axes


def generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def _signs(rng, shape):
    return rng.choice([-1.0, 1.0], shape)


def _largest(dtype):
    precision, _, top = FORMATS[dtype]
    return math.ldexp(2**precision - 1, top - precision)


def _between_exponents(rng, shape, low, high):
    """Magnitudes in [2**low, 2**high), which rounding keeps below the next power of two."""
    return _signs(rng, shape) * np.ldexp(
        rng.uniform(1, 1.99, shape), rng.integers(low, high, shape)
    )


def _planted(rng, shape, *terms):
    """Slices of zeros that hold `terms` (one value per slice each), as far as there is room."""
    x = np.zeros(shape)
    for column, term in zip(x.T, terms, strict=False):
        column[...] = term
    return rng.permuted(x, axis=1)


def _sprinkled(rng, x, values):
    """About two elements of each slice are replaced, and none in some."""
    chosen = rng.random(x.shape) < min(0.3, 2 / max(x.shape[1], 1))
    return np.where(chosen, rng.choice(values, x.shape), x)


def normal(rng, shape, dtype):
    return rng.standard_normal(shape).astype(dtype)


def offset(rng, shape, dtype):
    """The spread is in the last few bits, which defeats a variance from rounded moments."""
    return (2.0 ** (FORMATS[dtype].precision - 4) + rng.standard_normal(shape)).astype(dtype)


def outlier_first(rng, shape, dtype):
    """Defeats a variance that is shifted by the first element."""
    x = rng.standard_normal(shape) / 64
    x[:, :1] = 30000
    return x.astype(dtype)


def lognormal(rng, shape, dtype):
    return np.exp(3 * rng.standard_normal(shape)).clip(max=_largest(dtype)).astype(dtype)


def growing(rng, shape, dtype):
    """Defeats a scale that is guessed from the first elements."""
    reach = min(FORMATS[dtype].top - 4, 60)
    scales = np.exp2(np.linspace(-reach, reach, shape[1]))
    return (rng.standard_normal(shape) * scales).astype(dtype)


def centred(rng, shape, dtype):
    x = rng.standard_normal(shape)
    return (x - x.sum(axis=1, keepdims=True) / max(shape[1], 1)).astype(dtype)


def few_bits(rng, shape, dtype):
    """Results need only a bit or two more than the format has, so many are ties."""
    limit = 2 ** (FORMATS[dtype].precision // 2 + 1)
    return (rng.integers(-limit, limit, shape) / 16).astype(dtype)


def sum_ties(rng, shape, dtype):
    """A value, half its ulp, and nothing or a speck that decides the rounding."""
    precision, bottom, _ = FORMATS[dtype]
    count = shape[0]
    leading = _between_exponents(rng, count, 10, 11)
    specks = np.ldexp(rng.integers(-1, 2, count) * 1.0, rng.integers(max(bottom, -130), -9, count))
    half = np.ldexp(np.sign(leading), 10 - precision)
    return _planted(rng, shape, leading, half, np.ldexp(specks, min(0, 11 - precision))).astype(
        dtype
    )


def norm_ties(rng, shape, dtype):
    """3k and 4k, where 5k is odd and one bit too long, and perhaps a speck."""
    precision, bottom, _ = FORMATS[dtype]
    k = rng.integers(2**precision // 5 + 1, 2**precision // 4, shape[0]) | 1
    specks = np.ldexp(rng.integers(0, 2, shape[0]) * 1.0, max(bottom, -60))
    return _planted(rng, shape, 3.0 * k, -4.0 * k, specks).astype(dtype)


def _cancelled(rng, x):
    half = x.shape[1] // 2
    x[:, half : 2 * half] = -x[:, :half]
    return rng.permuted(x, axis=1)


def cancelling(rng, shape, dtype):
    """All but at most one element cancel, over a span that no float64 holds."""
    reach = min(FORMATS[dtype].top, 70)
    x = _between_exponents(rng, shape, -reach, reach)
    return _cancelled(rng, x).astype(dtype)


def whole_range(rng, shape, dtype):
    _, bottom, top = FORMATS[dtype]
    return _between_exponents(rng, shape, bottom, top).astype(dtype)


def cancelling_whole_range(rng, shape, dtype):
    return _cancelled(rng, whole_range(rng, shape, dtype))


def subnormal(rng, shape, dtype):
    precision, bottom, _ = FORMATS[dtype]
    return _between_exponents(rng, shape, bottom, bottom + precision + 1).astype(dtype)


def tiniest(rng, shape, dtype):
    """Means and deviations round to zero of either sign, or to the smallest subnormal."""
    return np.ldexp(rng.integers(-1, 2, shape) * 1.0, FORMATS[dtype].bottom).astype(dtype)


def squares_underflow(rng, shape, dtype):
    """The variance is subnormal."""
    middle = FORMATS[dtype].bottom // 2
    return _between_exponents(rng, shape, middle, middle + 4).astype(dtype)


def squares_overflow(rng, shape, dtype):
    """The variance is close to the largest value, on either side."""
    middle = FORMATS[dtype].top // 2
    return _between_exponents(rng, shape, middle - 2, middle + 1).astype(dtype)


def overflowing(rng, shape, dtype):
    """Partial sums overflow, and the sum does not."""
    top = FORMATS[dtype].top
    return _cancelled(rng, _between_exponents(rng, shape, top - 2, top)).astype(dtype)


def edge_of_range(rng, shape, dtype):
    """The largest value and half its ulp, so that the smallest subnormal decides on infinity."""
    precision, bottom, top = FORMATS[dtype]
    signs = _signs(rng, shape[0])
    specks = np.ldexp(rng.integers(-1, 2, shape[0]) * 1.0, bottom)
    halves = np.ldexp(signs, top - precision - 1)
    return _planted(rng, shape, signs * _largest(dtype), halves, specks).astype(dtype)


def constant(rng, shape, dtype):
    extremes = [_largest(dtype), -(2.0 ** FORMATS[dtype].bottom)]
    values = rng.choice([0.1, -19.99, 1 / 3, 0, *extremes], (shape[0], 1))
    return np.broadcast_to(values, shape).astype(dtype)


def signed_zeros(rng, shape, dtype):
    majority = np.broadcast_to(0 * _signs(rng, (shape[0], 1)), shape)
    return _sprinkled(rng, majority, [0.0, -0.0]).astype(dtype)


def repeated(rng, shape, dtype):
    """Many equal extremes, of which the first must win."""
    return rng.integers(0, 3, shape).astype(dtype)


def sparse(rng, shape, dtype):
    """Mostly zero, or mostly not: `any` and `all` turn on one element."""
    majority = np.broadcast_to(rng.integers(0, 2, (shape[0], 1)), shape)
    return _sprinkled(rng, majority, [0, 1]).astype(dtype)


def gaps(rng, shape, dtype):
    x = rng.standard_normal(shape)
    x[x > 1.3] = np.nan
    return x.astype(dtype)


def odd_nans(rng, shape, dtype):
    """Negative, signalling and with a payload."""
    plus, minus = bits_of(np.array([np.inf, -np.inf], dtype))
    payloads = [1, 5, 2 ** (FORMATS[dtype].precision - 1) - 1]
    nans = np.array([sign | payload for sign in (plus, minus) for payload in payloads])
    return _sprinkled(rng, bits_of(normal(rng, shape, dtype)), nans).view(dtype)


def mostly_nan(rng, shape, dtype):
    return _sprinkled(rng, np.full(shape, np.nan), [1.5, -2, np.inf, -np.inf]).astype(dtype)


def infinities(rng, shape, dtype):
    return _sprinkled(rng, rng.standard_normal(shape), [np.inf, -np.inf]).astype(dtype)


def only_infinities(rng, shape, dtype):
    """The extreme equals the value that a search would start from, and may follow a NaN."""
    x = np.broadcast_to(np.inf * _signs(rng, (shape[0], 1)), shape).astype(dtype)
    x[::3, : shape[1] // 2] = np.nan
    return x


def small(rng, shape, dtype):
    return rng.integers(max(np.iinfo(dtype).min, -100), 100, shape).astype(dtype)


def full_range(rng, shape, dtype):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def limits(rng, shape, dtype):
    return rng.choice(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype), shape)


def one_limit(rng, shape, dtype):
    """Fills narrow accumulators as fast as can be."""
    return np.broadcast_to(limits(rng, (shape[0], 1), dtype), shape)


def near_limit(rng, shape, dtype):
    """In 64 bits, float64 cannot tell these apart."""
    return np.iinfo(dtype).max - rng.integers(0, 100, shape, dtype)


def odd_bytes(rng, shape, dtype):
    """Bools that are stored as bytes other than 0 and 1."""
    return rng.choice(np.array([0, 0, 1, 2, 128, 255], np.uint8), shape).view(dtype)


FLOAT_KINDS = (
    *(normal, offset, outlier_first, lognormal, growing, centred, few_bits, sum_ties, norm_ties),
    *(cancelling, whole_range, cancelling_whole_range, subnormal, tiniest),
    *(squares_underflow, squares_overflow, overflowing, edge_of_range),
    *(constant, signed_zeros, repeated, sparse),
    *(gaps, odd_nans, mostly_nan, infinities, only_infinities),
)
INTEGER_KINDS = (small, full_range, limits, one_limit, near_limit, repeated, sparse)
BOOL_KINDS = (repeated, sparse, odd_bytes)


def kinds_of(dtype):
    return FLOAT_KINDS if dtype in FLOATS else BOOL_KINDS if dtype == BOOL else INTEGER_KINDS


def ordinary(rng, shape, dtype):
    kind = normal if dtype in FLOATS else odd_bytes if dtype == BOOL else full_range
    return kind(rng, shape, dtype)


def mixed(rng, shape, dtype):
    """A kind per slice, so that neighbouring vector lanes take different paths."""
    kinds = kinds_of(dtype)
    choices = rng.integers(len(kinds), size=shape[0])
    x = np.empty(shape, dtype)
    for choice in np.unique(choices):
        chosen = choices == choice
        bits_of(x)[chosen] = bits_of(kinds[choice](rng, (chosen.sum(), shape[1]), dtype))
    return x


def make(kind, dtype, shape, axis=None, seed=0):
    """A row-major array, each of whose slices along `axis` is of the given kind."""
    kept, reduced = split_axes(len(shape), axis)
    extents = tuple(math.prod(shape[a] for a in axes) for axes in (kept, reduced))
    rows = kind(generator(kind.__name__, dtype.name, shape, seed), extents, dtype)
    moved = rows.reshape([shape[a] for a in kept + reduced])
    return moved.transpose(np.argsort(kept + reduced)).copy()
