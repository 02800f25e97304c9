"""Graph mode: the same bits as eager calls, what is fused, the cache, and memory."""

import dataclasses
import decimal
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ndfold as nf
from harness.chain_steps import STEPS, random_array
from harness.compare import assert_same_bits

X = np.arange(12.0).reshape(3, 4)
REDUCTIONS = ["sum", "mean", "var", "nanstd", "max", "nanmin", "argmax", "any", "count_nonzero"]
REDUCTIONS += ["sum_of_squares", "prod", "logsumexp", "median"]
LAYOUTS = [
    np.array,
    lambda x: np.array(x, order="F"),
    lambda x: np.stack([x, x], -1)[..., 1],
    lambda x: np.flip(x[..., None])[..., 0],
    lambda x: x.astype(x.dtype.newbyteorder()),
]
REFUSALS = (TypeError, ValueError, IndexError, OverflowError)


def reduction(rng, x, _):
    name, keepdims = rng.choice(REDUCTIONS), rng.random() < 0.6
    axis = rng.choice([None, *range(x.ndim), tuple(range(0, x.ndim, 2))])
    if name in ("sum", "var") and rng.random() < 0.4:
        return lambda x, y: getattr(nf, name)(x, axis, keepdims=keepdims, where=abs(y) > 1)
    return lambda x, _: getattr(nf, name)(x, axis=axis, keepdims=keepdims)


def arithmetic(rng, *_):
    name = rng.choice(["add", "subtract", "multiply", "divide", "maximum"])
    number = rng.choice([None, None, 3, 0.1])
    return lambda x, y: getattr(nf, name)(x, y if number is None else number)


def array_step(rng, x, y):
    while (step := rng.choice(STEPS)(rng, x, y)).writes:
        pass
    return lambda x, y: step.call(nf, x, y)


def random_function(rng, arguments, most_elements):
    """A function of many valid steps, each on any two earlier values, with several results."""
    values, steps = list(arguments), []
    for _ in range(30):
        picks = [rng.choice([len(values) - 1, rng.randrange(len(values))]) for _ in range(2)]
        operands = [values[i] for i in picks]
        step = rng.choice([array_step, array_step, arithmetic, reduction])(
            rng, *map(np.asarray, operands)
        )
        try:
            value = step(*operands)
        except REFUSALS:
            continue
        if value.size <= most_elements:
            values.append(value)
            steps.append((step, picks))
    results = [-1, *rng.sample(range(len(values)), 2)]

    def function(*arguments):
        values = list(arguments)
        for step, picks in steps:
            values.append(step(*(values[i] for i in picks)))
        return [values[i] for i in results]

    return function


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize(
    ("extents", "graphs"), [((0, 1, 1, 2, 2, 3, 3, 4, 4, 4), 150), ((1, 3, 37, 70), 20)]
)
@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_have_the_eager_bits(extents, graphs, seed):
    for number in range(graphs):
        rng = random.Random(f"{seed} {number}")
        shape = [rng.choice(extents) for _ in range(rng.randrange(4))]
        shapes = [shape, shape, [rng.choice([n, 1]) for n in shape]]
        arguments = [nf.asarray(rng.choice(LAYOUTS)(random_array(rng, s))) for s in shapes]
        before = [np.array(x) for x in arguments]
        function = random_function(rng, arguments, 400_000)
        compiled = nf.compile(function)
        for _ in range(2):
            for got, want in zip(compiled(*arguments), function(*arguments), strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), number
                assert np.asarray(got.copy()).tobytes() == np.asarray(want.copy()).tobytes(), number
        for x, unchanged in zip(arguments, before, strict=True):
            np.testing.assert_array_equal(x, unchanged)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("shape", [(1103, 1001), (370_001, 3), (3, 370_001)])
def test_fused_sums_that_must_be_redone(shape, axis, threads):
    def f(x, y, scale):
        terms = (x - y.T) * scale
        return nf.sum(terms - nf.flip(terms), axis), nf.std(terms, axis), nf.argmax(terms, axis)

    nf.set_num_threads(threads)
    rng = np.random.default_rng(1)
    x, y = np.exp(20 * rng.normal(size=shape)), rng.normal(size=shape[::-1]).astype(np.float32)
    arguments = x, y, rng.normal(size=shape[1])
    for got, want in zip(nf.compile(f)(*arguments), f(*map(nf.asarray, arguments)), strict=True):
        assert_same_bits(got, want)


def test_the_graph_shows_chains_and_siblings_in_one_pass():
    def f(x, y):
        nf.exp(x)
        return nf.mean((x - y) ** 2, axis=1), nf.max((x - y) ** 2, axis=1)

    assert nf.compile(f).graph(X, X[0]).splitlines() == [
        "%0 = argument : float64(3, 4)",
        "%1 = argument : float64(4,)",
        "fused, one pass over (3, 4):",
        "  %3 = subtract(%0, %1) : float64(3, 4)",
        "  %5 = pow(%3, 2) : float64(3, 4)",
        "  %6 = mean(%5, axis=(1,)) : float64(3,)",
        "  %7 = max(%5, axis=(1,)) : float64(3,)",
        "return %6, %7",
    ]


def test_views_of_a_chain_become_strides():
    text = nf.compile(lambda x: nf.sum((x * 2 + 1).T[::2] * 3)).graph(X)
    views, fused = text.split("fused, one pass over (2, 3):")
    assert [op in views for op in ("permute_dims", "index", "multiply", "add")] == [1, 1, 0, 0]
    assert (fused.count("multiply"), fused.count("add")) == (2, 1)


PEAK_MEMORY = """
import re, numpy as np, ndfold as nf
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
x = np.ones((8192, 8192), np.float32)
before = megabytes("VmRSS")
result = nf.compile(lambda x: {})(x)
print(megabytes("VmHWM") - before, result.ravel()[0])
"""


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs Linux's figures")
@pytest.mark.parametrize(
    ("expression", "most", "first"),
    [
        ("nf.sum(abs(x * 3 - x.T), axis=0)", 16, 2 * 8192),
        ("nf.grad(lambda w: nf.mean((x * w - 1) ** 2))(x[0] * 2)", 16, 2 / 8192),
        # The running sums are stored, and the map after them takes their place.
        ("nf.cumsum(x, axis=1) * 2 + 1", 256 + 16, 3),
    ],
)
def test_memory_beyond_the_argument(expression, most, first):
    code = PEAK_MEMORY.format(expression)
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    extra, value = map(float, printed.split())
    assert value == pytest.approx(first, rel=1e-6)
    assert extra < most


def counted(f):
    calls = []
    return nf.compile(lambda *args, **kwargs: calls.append(1) or f(*args, **kwargs)), calls


def test_one_recording_for_each_signature():
    f, calls = counted(lambda x, factor=1, axis=None: nf.sum(x * factor, axis))
    signatures = [
        (X,),
        (X[:2],),
        (X.astype("f"),),
        (X, 2),
        (X, 2.0),
        (X, 0.0),
        (X, -0.0),
        (X, np.nan),
    ]
    signatures += [(X, np.float64(2)), (X, 1, 0), (X, 1, (0, 1))]
    for arguments in signatures * 2:
        np.testing.assert_array_equal(
            f(*arguments), np.sum(arguments[0] * (*arguments, 1)[1], *arguments[2:])
        )
    assert f(X[::-1] + 1) == 78
    assert f(X, np.float64(3)) == 198
    assert len(calls) == len(signatures)


@dataclasses.dataclass(frozen=True)
class Config:
    value: object
    uncompared: object = dataclasses.field(default=None, compare=False)


@dataclasses.dataclass(frozen=True)
class Derived:
    given: dataclasses.InitVar[object]

    def __post_init__(self, given):
        object.__setattr__(self, "value", given)


HOLDERS = {
    "dataclass": (Config, lambda c: c.value),
    "uncompared field": (lambda v: Config(0, v), lambda c: c.uncompared),
    "derived field": (Derived, lambda c: c.value),
    "nested": (lambda v: Config((Config(v),)), lambda c: c.value[0].value),
    "key": (lambda v: {v: None}, lambda d: next(iter(d))),
    "tuple as a key": (lambda v: {(v, "a"): None}, lambda d: next(iter(d))[0]),
    "frozenset": (lambda v: frozenset([v]), lambda s: next(iter(s))),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_equal_values_that_a_function_can_tell_apart(holder):
    wrap, unwrap = HOLDERS[holder]
    values = [
        1,
        1.0,
        True,
        1 + 0j,
        np.float32(1),
        np.int8(1),
        0.0,
        -0.0,
        np.float32(0),
        -np.float32(0),
    ]
    values += [decimal.Decimal(0), decimal.Decimal("-0")]
    f, calls = counted(lambda _, held: repr(unwrap(held)))
    for value in values * 2:
        assert f(X, wrap(value)) == repr(value)
    assert len(calls) == len(values)


def test_other_objects_count_by_identity():
    class Scale:
        def __init__(self, value):
            self.value = value

        def __eq__(self, other):
            return self.value == other.value

        def __hash__(self):
            return hash(self.value)

        def get(self):
            return self.value

    f, calls = counted(lambda x, scale: x * (scale() if callable(scale) else scale.value))
    x, whole = np.int8([100]), Scale(2)
    assert [f(x, scale).item() for scale in (whole, Scale(2.0), whole)] == [-56, 200, -56]
    assert (f(x, whole.get).item(), f(x, whole.get).item(), len(calls)) == (-56, -56, 3)
    whole.value = 1
    assert f(x, whole).item() == 100


def test_the_cache_keeps_the_latest_64():
    f, calls = counted(lambda x, n: x + n)
    for n in [*range(64), 0, 64, 0]:
        f(X, n)
    assert len(calls) == 65
    f(X, 1)
    assert len(calls) == 66


def test_nests_kinds_and_what_is_no_array():
    f = nf.compile(lambda p, *, name: {name: [p["x"].sum(), None], "rank": p["x"].ndim})
    assert f({"x": X}, name="total") == {"total": [66, None], "rank": 2}
    assert type(f({"x": nf.asarray(X)}, name="a")["a"][0]) is nf.Tensor
    with pytest.raises(TypeError, match="hashable"):
        f({"x": X}, name={1})


def test_it_decorates_functions_and_methods():
    class Model:
        scale = 2

        @nf.compile
        def total(self, x):
            """The doc."""
            return nf.sum(x * self.scale)

    assert (Model().total(X), Model.total.__name__, Model.total.__doc__) == (
        132,
        "total",
        "The doc.",
    )


def test_captured_arrays_are_copied_and_results_are_the_caller_s():
    captured = np.ones(4)
    f = nf.compile(lambda x: (x[0] + captured, captured, x * 2, x * 2))
    _, constant, first, second = f(X)
    captured[:] = constant[:] = 5
    assert not np.shares_memory(first, second)
    assert [y.tolist() for y in f(X)[:2]] == [[1, 2, 3, 4], [1, 1, 1, 1]]


def test_it_composes_with_grad_and_itself():
    inner, calls = counted(lambda x: nf.sum(x**3))
    for f in (nf.grad(inner), nf.compile(nf.grad(inner)), nf.compile(nf.compile(nf.grad(inner)))):
        np.testing.assert_array_equal(f(X), 3 * X**2)
    assert len(calls) == 1
    closing_over = nf.grad(lambda s: nf.compile(lambda x: nf.sum(x * s))(X))
    assert (closing_over(1.0), closing_over(2.0)) == (66, 66)


def test_errors_come_from_the_op_whether_found_early_or_late():
    with pytest.raises(ValueError, match=r"^add: .*broadcast"):
        nf.compile(lambda x: x + x.T).graph(X)
    pick = nf.compile(nf.take)
    assert pick(X, np.array(11)) == 11
    with pytest.raises(IndexError, match="12"):
        pick(X, np.array(12))


def test_the_example_learns_the_same_bits_on_one_thread_and_two():
    example = Path(__file__).parents[2] / "examples" / "fit.py"
    printed = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True)
    one, two = (line.split(": ")[1] for line in printed.stdout.splitlines())
    assert one == two
    assert float(one.split("accuracy ")[1].split("%")[0]) > 85
