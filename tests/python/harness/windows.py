"""Rolling statistics by their definition: each window is a slice for the oracle."""

import bisect
import math
from fractions import Fraction

import numpy as np

import ndfold as nf
from harness import data, layouts, oracle
from harness.compare import difference
from harness.dtypes import DTYPES, F64, FLOATS, FORMATS, I64
from harness.rounding import round_ratio, to_array, widened
from harness.runner import THREAD_COUNTS

MOMENTS = ("sum", "mean", "var", "std")
STATISTICS = (*MOMENTS, "min", "max", "count")
# These pick an element, so their results are exact.
PICKS = ("lower", "higher", "nearest", "inverted_cdf")


def extents(length, window, center=False, times=None):
    """The first position of each window, and the one after its last."""
    stops = np.arange(1, length + 1)
    if times is not None:
        exact = [Fraction(t) for t in np.asarray(times).tolist()]
        starts = [bisect.bisect_right(exact, t - Fraction(window)) for t in exact]
        return np.array(starts, int), stops
    stops = stops + ((window - 1) // 2 if center else 0)
    return np.maximum(stops - window, 0), np.minimum(stops, length)


class WindowSlices(oracle.Slices):
    """The windows of each row. Differences of exact running totals keep long ones cheap."""

    def __init__(self, rows, starts, stops):
        super().__init__(rows, ~np.isnan(rows))
        self.starts, self.stops = starts, stops

    def _totals(self, terms):
        running = np.cumsum(np.insert(terms, 0, 0, axis=1), axis=1)
        return (running[:, self.stops] - running[:, self.starts]).ravel()

    def count(self, condition=True):
        return self._totals((self.kept & condition).astype(int))

    @property
    def sums(self):
        return self._totals(self._scaled[0]).tolist()

    @property
    def sums_of_squares(self):
        return self._totals(np.square(self._scaled[0])).tolist()

    def in_order(self):
        """Yields each window's values, sorted, with -0 before +0."""
        for row in self.values.tolist():
            keys = [(value, math.copysign(1, value)) for value in row]
            held, start, stop = [], 0, 0
            for next_start, next_stop in zip(self.starts, self.stops, strict=True):
                for key in keys[stop:next_stop]:
                    if not math.isnan(key[0]):
                        bisect.insort(held, key)
                for key in keys[start:next_start]:
                    if not math.isnan(key[0]):
                        del held[bisect.bisect_left(held, key)]
                start, stop = next_start, next_stop
                yield held


def _median(held, dtype):
    low, high = held[(len(held) - 1) // 2][0], held[len(held) // 2][0]
    if len(held) % 2 or low == high:
        return float(low)
    if math.isinf(low) or math.isinf(high):
        return low + high
    return round_ratio(
        *((Fraction(low) + Fraction(high)) / 2).as_integer_ratio(), 0, FORMATS[dtype]
    )


def _rank(count, q, method):
    if method == "inverted_cdf":
        return max(math.ceil(count * q) - 1, 0)
    return {"lower": math.floor, "higher": math.ceil, "nearest": round}[method]((count - 1) * q)


def _results(slices, name, dtype, ddof, q, method):
    if name in MOMENTS:
        if name in ("var", "std"):
            return (oracle.variance if name == "var" else oracle.deviation)(slices, dtype, ddof)
        return (oracle.total if name == "sum" else oracle.mean)(slices, dtype)
    pick = {
        "min": lambda held: float(held[0][0]),
        "max": lambda held: float(held[-1][0]),
        "median": lambda held: _median(held, dtype),
        "quantile": lambda held: float(held[_rank(len(held), q, method)][0]),
    }[name]
    return to_array([pick(held) if held else math.nan for held in slices.in_order()], dtype)


def expected(x, window, names, axis=-1, *, min_count=None, ddof=0, q=None, method=None, **where):
    """What `nf.rolling` must give, for one q and a method that picks."""
    moved = np.moveaxis(widened(x), axis, -1)
    length = moved.shape[-1]
    slices = WindowSlices(moved.reshape(-1, length), *extents(length, window, **where))
    if min_count is None:
        min_count = window if where.get("times") is None else 1
    dtype, counts = x.dtype if x.dtype in FLOATS else F64, slices.count()
    results = {}
    for name in names:
        if name == "count":
            values = counts.astype(I64)
        else:
            values = _results(slices, name, dtype, ddof, q, method)
            least = min_count if name == "sum" else max(min_count, 1)
            values[(counts < least) | np.isnan(values)] = math.nan
        results[name] = np.moveaxis(values.reshape(moved.shape), -1, axis)
    return results


def check(x, window, names=STATISTICS, axis=-1, *, views=(layouts.row_major,), note="", **options):
    """Compares every bit, in each layout and instruction set, with thread counts in turn."""
    want = expected(x, window, names, axis, **options)
    turn = 0
    for layout in views:
        view = layout(x)
        for instruction_set in nf.instruction_sets():
            turn += 1
            nf.cap_instruction_set(instruction_set)
            nf.set_num_threads(THREAD_COUNTS[turn % len(THREAD_COUNTS)])
            got = nf.rolling(view, window, names, axis, **options)
            for name in names:
                fault = difference(got[name], want[name])
                if name == "median" and fault and _is_near(got[name], want[name]):
                    continue
                call = f"{name} of {window} in {x.dtype} {x.shape}, axis {axis}, {options}"
                assert not fault, f"{note} {call}, {layout.__name__}, {instruction_set}: {fault}"


def _is_near(got, want):
    """A median is only bounded: it may be one place off, and its zero has any sign."""
    with np.errstate(all="ignore"):
        near = (got == want) | (got == np.nextafter(want, got)) & np.isfinite(got)
    return got.dtype == want.dtype and (near | np.isnan(got) & np.isnan(want)).all()


def check_random_windows(seed):
    """A few seeded calls, of random dtypes, data, layouts, windows and options."""
    rng = np.random.default_rng(seed)

    def pick(choices):
        return choices[rng.integers(len(choices))]

    for _ in range(4):
        length = int(rng.integers(1, pick((8, 70, 700, 3000))))
        others = [pick((1, 2, 3, 8, 9, 17, 35)) for _ in range(rng.integers(3))]
        while length * math.prod(others) > 6000:
            others.pop()
        axis = int(rng.integers(len(others) + 1))
        dtype = pick(DTYPES + FLOATS * 2)
        kind = pick((data.mixed, pick(data.kinds_of(dtype))))
        x = data.make(kind, dtype, (*others[:axis], length, *others[axis:]), axis, seed)
        window = int(rng.integers(1, pick((5, 40, 600, 2 * length + 1))))
        options = {"min_count": pick((None, 0, 1, window // 2)), "ddof": pick((0, 1, 1, 2, 0.3))}
        if rng.random() < 0.3:
            gaps = rng.integers(0, 4, length) * (1 + window * (rng.random(length) < 0.003))
            options["times"] = np.cumsum(gaps) * pick((1, 0.1))
        else:
            options["center"] = pick((False, True))
        names = (*(pick(STATISTICS) for _ in range(3)), pick(("median", "quantile")))
        if "quantile" in names:
            options |= {"q": pick((0.0, 1.0, rng.random())), "method": pick(PICKS)}
        views = (pick(layouts.COPIES),)
        check(x, window, names, axis, views=views, note=f"seed {seed}, {kind.__name__}:", **options)
