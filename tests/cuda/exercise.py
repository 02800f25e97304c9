"""A short run through every kind of kernel, for compute-sanitizer."""

import itertools

import numpy as np

import ndfold as nf

STATISTICS = ("sum", "mean", "nanstd", "max", "argmin", "count_nonzero", "norm2")
CASES = [((70_001,), None), ((9, 701), 1), ((300, 3), 1), ((5000, 3), 0), ((600, 130), 0)]


def same_bits(function, *arrays, **options):
    got = function(*(nf.asarray(x).to("cuda") for x in arrays), **options).to("cpu")
    return np.asarray(got).tobytes() == function(*arrays, **options).tobytes()


def main():
    random = np.random.default_rng(0)
    for (shape, axis), dtype, hostile in itertools.product(CASES, "efdl", (False, True)):
        x = random.normal(0, 100, shape)
        if hostile and dtype in "fd":
            x *= 2.0 ** random.integers(-60, 60, shape)
            x = np.concatenate([x, -x], axis=axis or 0)
        x = x.astype(dtype)
        where = np.ones(x.shape[-1], bool) if hostile else True
        placed = nf.asarray(where).to("cuda") if hostile else True
        got = nf.describe(nf.asarray(x).to("cuda"), STATISTICS, axis, where=placed)
        for name, want in nf.describe(x, STATISTICS, axis, where=where).items():
            assert np.asarray(got[name].to("cpu")).tobytes() == want.tobytes(), (name, shape, dtype)
        assert same_bits(nf.count_equal, x, np.abs(x), axis=axis)
        assert same_bits(nf.logsumexp, x, axis=axis)
        classes = np.asarray(x.argmin(axis))
        for target in (classes, random.random(x.shape)):
            assert same_bits(nf.cross_entropy, x, target, axis=axis or 0)


if __name__ == "__main__":
    main()
