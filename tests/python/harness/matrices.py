"""Matrix products and covariances in Python's integers, rounded once."""

import itertools
import math
from fractions import Fraction

import numpy as np

from harness.dtypes import FORMATS
from harness.oracle import Slices
from harness.rounding import round_ratio, round_root, to_array, widened


def scaled(x):
    """Python's integers n, and one exponent e, such that the finite values are n * 2**e."""
    flat = widened(np.ascontiguousarray(x, x.dtype.newbyteorder("="))).reshape(1, -1)
    slices = Slices(flat, np.ones(flat.shape, bool))
    return slices.integers.reshape(x.shape), slices.exponent


def _real_dtype(dtype):
    return np.empty(0, dtype).real.dtype


def _joined(parts, dtype):
    if np.dtype(dtype).kind != "c":
        return parts[0]
    result = np.empty(parts[0].shape, dtype)
    result.real, result.imag = parts
    return result


def _signs(x):
    x = x.astype(np.float64)
    return np.where(np.isfinite(x), np.sign(x), x)


def _sum_of(terms, addend, dtype):
    """Of sign * a @ b for each term, and the addend."""
    pieces, special = [], _signs(addend)
    for sign, a, b in terms:
        (left, low), (right, other_low) = scaled(a), scaled(b)
        pieces.append((sign * (left @ right), low + other_low))
        if not (np.isfinite(_signs(a)).all() and np.isfinite(_signs(b)).all()):
            special = special + sign * (_signs(a)[..., None] * _signs(b)[..., None, :, :]).sum(-2)
    pieces.append(scaled(addend))
    exponent = min(low for _, low in pieces)
    total = sum(whole * (1 << low - exponent) for whole, low in pieces)
    values = [round_ratio(n, 1, exponent, FORMATS[dtype]) for n in total.flat]
    values = np.where(np.isfinite(special), np.reshape(values, total.shape), special)
    return to_array(np.where(np.isnan(values), math.nan, values), dtype)


def product(a, b, addend=None, dtype=None):
    """a @ b + addend, for matrices or batches of them."""
    dtype = np.dtype(dtype or a.dtype)
    addend = np.zeros((1, 1)) if addend is None else addend
    with np.errstate(invalid="ignore"):
        if dtype.kind != "c":
            return _sum_of([(1, a, b)], addend, dtype)
        real = [(1, a.real, b.real), (-1, a.imag, b.imag)]
        imaginary = [(1, a.real, b.imag), (1, a.imag, b.real)]
        part = _real_dtype(dtype)
        parts = _sum_of(real, addend.real, part), _sum_of(imaginary, addend.imag, part)
    return _joined(parts, dtype)


def _fractions(weights, count):
    return [Fraction(1)] * count if weights is None else [*map(Fraction, weights.tolist())]


def _comoments(x, weights):
    """Both parts of Σw (x - mean) conj(y - mean), as integers, and the factor that they lack."""
    scale = math.lcm(*(w.denominator for w in weights))
    w = np.array([int(w * scale) for w in weights], object)
    whole, exponent = scaled(np.stack([x.real, x.imag]) if x.dtype.kind == "c" else x[None])
    real, *imaginary = whole * w.sum() - (whole * w).sum(-1, keepdims=True)
    first, second = (real * w) @ real.T, np.zeros((len(x), len(x)), object)
    for part in imaginary:
        first = first + (part * w) @ part.T
        second = (part * w) @ real.T - (real * w) @ part.T
    return (first, second), Fraction(4) ** exponent / (scale * w.sum() ** 2)


def _entries(x, dtype, parts, rounding):
    part = _real_dtype(dtype)
    is_finite = np.isfinite(widened(x)).all(1)
    results = np.full((2, len(x), len(x)), math.nan)
    for p, i, j in itertools.product((0, 1), *[np.flatnonzero(is_finite)] * 2):
        results[p, i, j] = rounding(parts[p][i, j], i, j, FORMATS[part])
    return _joined(to_array(results, part), dtype)


def covariance(x, dtype=np.float64, ddof=1, fweights=None, aweights=None):
    """Of the rows of x, by NumPy's formula."""
    frequencies, others = (_fractions(w, x.shape[1]) for w in (fweights, aweights))
    weights = [f * a for f, a in zip(frequencies, others, strict=True)]
    lost = sum(w * a for w, a in zip(weights, others, strict=True)) / sum(weights)
    freedom = max(sum(weights) - Fraction(ddof) * lost, 0)
    parts, factor = _comoments(x, weights)

    def rounding(comoment, _i, _j, form):
        top = comoment * factor.numerator * freedom.denominator
        return round_ratio(top, factor.denominator * freedom.numerator, 0, form)

    return _entries(x, np.dtype(dtype), parts, rounding)


def correlation(x, dtype=np.float64):
    parts, _ = _comoments(x, _fractions(None, x.shape[1]))

    def rounding(comoment, i, j, form):
        size = round_root(comoment**2, parts[0][i, i] * parts[0][j, j], 0, form)
        return -size if comoment < 0 else size

    return _entries(x, np.dtype(dtype), parts, rounding)
