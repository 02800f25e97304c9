"""Every differentiable op, as records. A record puts it through all the tests of gradients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import ndfold as nf
from harness import data, window_gradients
from ndfold._ndfold_core import apply, find_op

MASK = np.array([[1, 0, 1, 1], [0, 1, 1, 1], [1, 1, 0, 1]], bool)
PICKS = np.array([[2, 0, 0, -1, 2], [1, 1, 1, 1, 3], [0, 1, 2, 3, 0]])
CLASSES = np.array([2, 0, 3])
IGNORING = np.array([2, -100, 2])
INF = float("inf")


@dataclass(frozen=True)
class Case:
    op: str
    ours: Callable
    theirs: Callable | None  # Of torch and the same arguments, where it has the op.
    shapes: tuple = ((3, 4),)
    data: str = "complex"  # Also tried as "real"; or only "real", or only "positive".
    twice: bool = True  # Whether it has a second derivative.

    def arguments(self, dtype, seed=0):
        """Away from zero, and with no two so close that a small step could pass a kink."""
        rng = data.generator(self.op, seed)
        sizes = [int(np.prod(shape)) for shape in self.shapes]
        values = 0.55 + (rng.permutation(sum(sizes)) + 0.3 * rng.random(sum(sizes))) / sum(sizes)
        if self.data != "positive":
            values *= rng.choice([-1, 1], values.size)
        if np.dtype(dtype).kind == "c":
            values = values * np.exp(1j * rng.uniform(0.2, 1.2, values.size))
        pieces = np.split(values.astype(dtype), np.cumsum(sizes)[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]


def case(op, ours=None, theirs=None, *shapes, **traits):
    """A string for `theirs` names a function of torch."""
    name = theirs
    if isinstance(name, str):
        theirs = lambda t, *xs: getattr(t, name)(*xs)  # noqa: E731
    return Case(op, ours or getattr(nf, op), theirs, shapes or ((3, 4),), **traits)


def real(*arguments, **traits):
    return case(*arguments, data="real", **traits)


def positive(*arguments, **traits):
    return case(*arguments, data="positive", **traits)


def gaps(x):
    return nf.where(MASK, x, np.nan)


def torch_gaps(t, x, filler=np.nan):
    return t.where(t.tensor(MASK), x, filler)


def by_row(t, reduce, x):
    """`reduce` of what the mask keeps in each row."""
    return t.stack([reduce(row[t.tensor(kept)]) for row, kept in zip(x, MASK, strict=True)])


PAIR = (3, 1, 4), (2, 1)
CUBE = (2, 3, 4)

ELEMENTWISE = [
    *(case(op, None, op, *PAIR) for op in ("add", "subtract", "multiply", "divide")),
    *(real(op, None, op, *PAIR) for op in ("minimum", "maximum", "remainder")),
    real("floor_divide", None, None, *PAIR),
    *(case(op, None, op) for op in ("negative", "positive", "abs", "square", "reciprocal", "exp")),
    case("sign", None, "sgn"),
    case("conj", None, "conj_physical"),
    real("floor", None, "floor"),
    *(positive(op, None, op) for op in ("sqrt", "log")),
    *(real(op, None, op) for op in ("expm1", "tanh", "erf", "erfc", "sigmoid")),
    positive("log1p", None, "log1p"),
    *(
        real(op, None, lambda t, x, op=op: getattr(t.nn.functional, op)(x))
        for op in ("silu", "softplus", "gelu")
    ),
    real(
        "gelu_tanh",
        lambda x: nf.gelu(x, "tanh"),
        lambda t, x: t.nn.functional.gelu(x, approximate="tanh"),
    ),
    case("sqrt", lambda x: nf.sqrt(x + 2), lambda t, x: t.sqrt(x + 2)),
    case("log", lambda x: nf.log(x + 2), lambda t, x: t.log(x + 2)),
    case("pow", lambda x, y: (x + 2) ** y, lambda _, x, y: (x + 2) ** y, *PAIR),
    *(
        positive("pow", lambda x, p=p: x**p, lambda _, x, p=p: x**p)
        for p in (0, 1, 2, 3, 0.5, -0.25, -1, 2.5)
    ),
    case("pow", lambda x: x**3 + 2**x, lambda _, x: x**3 + 2**x),
    real("clip", None, "clamp", (3, 4), (4,), (3, 1)),
    real("clip", lambda x: nf.clip(x, -1, 1), lambda _, x: x.clamp(-1, 1)),
    case("where", lambda x, y: nf.where(MASK, x, y), torch_gaps, (3, 4), (4,)),
    case("astype", lambda x: x.astype(nf.complex128), lambda t, x: x.to(t.complex128)),
    case("copy", None, "clone"),
]

VIEWS = [
    case("index", lambda x: x[1, None, ::2], lambda _, x: x[1, None, ::2], CUBE),
    case("index", lambda x: x[..., ::-2], lambda _, x: x.flip(-1)[..., ::2], CUBE),
    case("flip", lambda x: nf.flip(x, 0), lambda _, x: x.flip(0)),
    case("unstack", None, "unbind"),
    case("reshape", lambda x: nf.reshape(x.T, (2, -1)), lambda _, x: x.T.reshape(2, -1)),
    case("reshape", lambda x: x.reshape(2, 6, order="F"), lambda _, x: x.T.reshape(6, 2).T),
    case("ravel", None, "ravel"),
    case("expand_dims", lambda x: nf.expand_dims(x, 1), lambda _, x: x.unsqueeze(1)),
    case("squeeze", None, "squeeze", (3, 1, 2)),
    case("broadcast_to", lambda x: nf.broadcast_to(x, CUBE), lambda _, x: x.expand(CUBE), (3, 1)),
    case("broadcast_arrays", None, "broadcast_tensors", *PAIR),
    case("real", None, "real"),
    case("imag", lambda x: nf.imag(x * (1 + 2j)), lambda _, x: (x * (1 + 2j)).imag),
    case(
        "diagonal", lambda x: nf.diagonal(x, 1, 2, 0), lambda _, x: x.diagonal(1, 2, 0), (3, 2, 4)
    ),
    case(
        "permute_dims",
        lambda x: nf.permute_dims(x, (-1, 0, 1)),
        lambda _, x: x.permute(2, 0, 1),
        CUBE,
    ),
    case("transpose", None, lambda _, x: x.T),
    case("swapaxes", lambda x: nf.swapaxes(x, 0, 2), lambda _, x: x.swapaxes(0, 2), CUBE),
    case("matrix_transpose", None, lambda _, x: x.mT, CUBE),
    case("moveaxis", lambda x: nf.moveaxis(x, 0, 2), lambda _, x: x.movedim(0, 2), CUBE),
    case("rollaxis", lambda x: nf.rollaxis(x, 2), lambda _, x: x.movedim(2, 0), CUBE),
]

COPIES = [
    case(
        "concatenate",
        lambda x, y: nf.concat([x, y, x], axis=-1),
        lambda t, x, y: t.cat([x, y, x], -1),
        (3, 4),
        (3, 2),
    ),
    case("concatenate", lambda x, y: nf.concat([x, y], axis=None), None, (3, 4), (2,)),
    case(
        "stack",
        lambda x, y: nf.stack([x, y], axis=1),
        lambda t, x, y: t.stack([x, y], 1),
        (3,),
        (3,),
    ),
    case("tile", lambda x: nf.tile(x, (2, 1, 3)), lambda _, x: x.tile(2, 1, 3)),
    case("take", lambda x: nf.take(x, PICKS, axis=1), lambda t, x: x[:, t.tensor(PICKS)]),
    case(
        "take",
        lambda x: nf.take(x, PICKS * 7, mode="wrap"),
        lambda t, x: x.take(t.tensor(PICKS * 7 % 12)),
    ),
    case(
        "take_along_axis",
        lambda x: nf.take_along_axis(x, PICKS, axis=1),
        lambda t, x: x.gather(1, t.tensor(PICKS % 4)),
    ),
    case("take_along_axis", lambda x: nf.take_along_axis(x, PICKS, axis=1), None, (1, 4)),
    case(
        "gather",
        lambda x: nf.asarray(x)[[2, 2, 0], [1, 1, 3]],
        lambda _, x: x[[2, 2, 0], [1, 1, 3]],
    ),
    case("gather", lambda x: nf.asarray(x)[MASK], lambda t, x: x[t.tensor(MASK)]),
    case("full", lambda x: nf.full(CUBE, x), lambda _, x: x.expand(CUBE), (4,)),
    case(
        "full_like",
        None,
        lambda _, x, y: y.expand(3, 4) + 0 * x,
        (3, 4),
        (),
    ),
    case("linspace", lambda x, y: nf.linspace(x, y, 5, retstep=True), None, (3,), ()),
    positive("logspace", lambda x, y, base: nf.logspace(x, y, 4, base=base), None, (3,), (), ()),
]

MOMENTS = [
    *(
        case(
            op,
            lambda x, op=op, axis=axis: getattr(nf, op)(x, axis),
            lambda t, x, op=op, axis=axis: getattr(t, op)(x, axis),
            CUBE,
        )
        for op in ("sum", "mean")
        for axis in (None, 1, (0, -1))
    ),
    case(
        "sum",
        lambda x: nf.sum(x, 1, keepdims=True, where=MASK, initial=2),
        lambda t, x: torch_gaps(t, x, 0).sum(1, True),
    ),
    case("sum", lambda x: nf.sum(x, ()), "clone"),
    case("sum", None, "sum", ()),
    case("mean", lambda x: nf.mean(x, 1, where=MASK), lambda t, x: by_row(t, t.mean, x)),
    case("nansum", lambda x: nf.nansum(gaps(x), 1), lambda t, x: by_row(t, t.sum, x)),
    case("nanmean", lambda x: nf.nanmean(gaps(x), 1), lambda t, x: by_row(t, t.mean, x)),
    *(
        record
        for op in ("var", "std")
        for record in (
            case(op, None, lambda t, x, op=op: getattr(t, op)(x, correction=0)),
            case(
                op,
                lambda x, op=op: getattr(nf, op)(x, (0, 2), ddof=1),
                lambda t, x, op=op: getattr(t, op)(x, (0, 2)),
                CUBE,
            ),
            case(
                op,
                lambda x, m, op=op: getattr(nf, op)(x, 1, mean=m, where=MASK, ddof=0.5),
                None,
                (3, 4),
                (3, 1),
            ),
            case(
                f"nan{op}",
                lambda x, op=op: getattr(nf, f"nan{op}")(gaps(x), 1, ddof=1),
                lambda t, x, op=op: by_row(t, getattr(t, op), x),
            ),
        )
    ),
    case("sum_of_squares", lambda x: nf.sum_of_squares(x, 0), lambda _, x: x.abs().square().sum(0)),
    case("trace", lambda x: nf.trace(x, 1), lambda _, x: x.diagonal(1).sum()),
    case("sum_rows", None, lambda _, x: x.sum(-1)),
    case("mean_rows", None, lambda _, x: x.mean(-1)),
    case("vecdot", None, lambda t, x, y: t.linalg.vecdot(x, y), (3, 1, 4), (2, 4)),
    case(
        "average",
        lambda x, w: nf.average(x, 1, abs(w)),
        lambda _, x, w: (x * abs(w)).sum(1) / abs(w).sum(),
        (3, 4),
        (4,),
    ),
    positive("average", lambda x, w: nf.average(x, None, w, returned=True), None, (3, 4), (3, 4)),
    positive("nanaverage", lambda x, w: nf.nanaverage(gaps(x), 1, w), None, (3, 4), (4,)),
    real(
        "describe",
        lambda x: [
            *nf.describe(gaps(x), ("mean", "std", "max", "norm1"), axis=0, skip="nan").values()
        ],
    ),
]

EXTREMES = [
    *(
        record
        for op in ("min", "max")
        for record in (
            real(
                op,
                lambda x, op=op: getattr(nf, op)(x, (0, 2)),
                lambda t, x, op=op: getattr(t, f"a{op}")(x, (0, 2)),
                CUBE,
            ),
            real(op, lambda x, op=op: getattr(nf, op)(x, 0, where=MASK, initial=0.1)),
            real(
                f"nan{op}",
                lambda x, op=op: getattr(nf, f"nan{op}")(gaps(x), 1),
                lambda t, x, op=op: by_row(t, getattr(t, op), x),
            ),
        )
    ),
    real("minmax", lambda x: nf.minmax(x, 1), lambda _, x: (x.amin(1), x.amax(1))),
    real("ptp", lambda x: nf.ptp(x, 1), lambda _, x: x.amax(1) - x.amin(1)),
]

NORMS = [
    *(
        case(
            "vector_norm",
            lambda x, p=p: nf.linalg.vector_norm(x, axis=(0, 2), ord=p),
            lambda t, x, p=p: t.linalg.vector_norm(x, p, (0, 2)),
            CUBE,
        )
        for p in (1, 2, 3, 0.5, -1, -2.5, INF, -INF)
    ),
    case("vector_norm", lambda x: nf.linalg.vector_norm(x, ord=0)),
    *(
        case(
            "matrix_norm",
            lambda x, p=p: nf.linalg.matrix_norm(x, ord=p, axis=(2, 0)),
            lambda t, x, p=p: t.linalg.matrix_norm(x, p, (2, 0)),
            (3, 2, 4),
            twice=p not in ("nuc", 2, -2),
        )
        for p in ("fro", "nuc", 1, -1, 2, -2, INF, -INF)
    ),
    case(
        "matrix_norm",
        lambda x: nf.linalg.matrix_norm(x, ord="nuc"),
        lambda t, x: t.linalg.matrix_norm(x, "nuc"),
        (17, 20),
        twice=False,
    ),
    case("norm", nf.linalg.norm, lambda t, x: t.linalg.norm(x)),
    case(
        "global_norm",
        lambda x, y: nf.global_norm({"x": x, "y": [y, x]}),
        lambda t, x, y: t.cat([x.ravel(), y, x.ravel()]).norm(),
        (3, 4),
        (2,),
    ),
]

PRODUCTS_AND_SCANS = [
    case("prod", None, "prod"),
    case(
        "prod",
        lambda x: nf.prod(x, (2, 0), keepdims=True),
        lambda _, x: x.prod(2, True).prod(0, True),
        CUBE,
    ),
    case(
        "prod",
        lambda x: nf.prod(x, 1, where=MASK, initial=3),
        lambda t, x: 3 * by_row(t, t.prod, x),
    ),
    case("prod", None, "prod", ()),
    case(
        "prod",
        lambda x: nf.prod(x - nf.where(MASK, 0, x), 0),
        lambda t, x: torch_gaps(t, x, 0).prod(0),
    ),
    case("nanprod", lambda x: nf.nanprod(gaps(x), 1), lambda t, x: by_row(t, t.prod, x)),
    *(
        record
        for op, neutral in (("sum", 0), ("prod", 1))
        for scan in [f"cum{op}"]
        for record in (
            case(
                scan,
                lambda x, scan=scan: getattr(nf, scan)(x, 1),
                lambda t, x, scan=scan: getattr(t, scan)(x, 1),
                CUBE,
            ),
            case(scan, None, lambda t, x, scan=scan: getattr(t, scan)(x.ravel(), 0)),
            case(
                f"nan{scan}",
                lambda x, scan=scan: getattr(nf, f"nan{scan}")(gaps(x), 0),
                lambda t, x, scan=scan, neutral=neutral: getattr(t, scan)(
                    torch_gaps(t, x, neutral), 0
                ),
            ),
            case(
                f"cumulative_{op}",
                lambda x, op=op: getattr(nf, f"cumulative_{op}")(x, axis=-1, include_initial=True),
            ),
        )
    ),
]

ORDER_STATISTICS = [
    real("median", None, lambda _, x: x.quantile(0.5)),
    real("median", lambda x: nf.median(x, 1), lambda _, x: x.median(1).values, CUBE),
    real(
        "nanmedian",
        lambda x: nf.nanmedian(gaps(x), 0),
        lambda t, x: torch_gaps(t, x).nanquantile(0.5, 0),
    ),
    *(
        real(
            "quantile",
            lambda x, m=m: nf.quantile(x, [0, 0.3, 0.9], -1, method=m),
            lambda _, x, m=m: x.quantile(x.new_tensor([0, 0.3, 0.9]), -1, interpolation=m),
        )
        for m in ("linear", "lower", "higher", "nearest", "midpoint")
    ),
    positive(
        "quantile",
        lambda x, q: nf.quantile(x, q / 2, 1),
        lambda _, x, q: x.quantile(q / 2, 1),
        (3, 4),
        (2,),
    ),
    positive(
        "nanquantile",
        lambda x, q: nf.nanquantile(gaps(x), q / 2, 0),
        lambda t, x, q: torch_gaps(t, x).nanquantile(q / 2, 0),
        (3, 4),
        (),
    ),
    positive(
        "percentile",
        lambda x, q: nf.percentile(x, q * 50, (0, 2), keepdims=True),
        None,
        CUBE,
        (2, 1),
    ),
    real(
        "nanpercentile",
        lambda x: nf.nanpercentile(gaps(x), 40),
        lambda t, x: torch_gaps(t, x).nanquantile(0.4),
    ),
]


def loss(target, **options):
    return positive(
        "cross_entropy",
        lambda x, w: nf.cross_entropy(x, target, w, **options),
        # torch has no derivative by the weights of class indices.
        lambda t, x, w: t.nn.functional.cross_entropy(x, t.tensor(target), w.detach(), **options),
        (3, 4),
        (4,),
    )


LOSS_OPTIONS = [
    {"reduction": reduction, "label_smoothing": smoothing}
    for reduction in ("none", "sum", "mean")
    for smoothing in (0.0, 0.2)
]
SOFTMAX_FAMILY = [
    real("logsumexp", lambda x: nf.logsumexp(x, (0, 2)), lambda _, x: x.logsumexp((0, 2)), CUBE),
    real("softmax", lambda x: nf.softmax(x, 1), lambda _, x: x.softmax(1), CUBE),
    real("log_softmax", lambda x: nf.log_softmax(x, 0), lambda _, x: x.log_softmax(0)),
    positive("log_sum", lambda x: nf.log_sum(x, 1), lambda _, x: x.sum(1).log()),
    *(loss(target, **options) for target in (CLASSES, IGNORING) for options in LOSS_OPTIONS),
    *(
        positive(
            "cross_entropy",
            lambda x, p, w, o=options: nf.cross_entropy(x, p, w, **o),
            lambda t, x, p, w, o=options: t.nn.functional.cross_entropy(x, p, w, **o),
            CUBE,
            CUBE,
            (3,),
        )
        for options in LOSS_OPTIONS
    ),
    real(
        "cross_entropy_rows",
        lambda x: nf.cross_entropy_rows(x, CLASSES),
        lambda t, x: t.nn.functional.cross_entropy(x, t.tensor(CLASSES), reduction="none"),
    ),
    real("layer_norm", None, lambda t, x: t.layer_norm(x, (4,))),
    real(
        "layer_norm",
        lambda x, w, b: nf.layer_norm(x, weight=w, bias=b, axis=(1, 2), eps=0.1),
        lambda t, x, w, b: t.layer_norm(x, (3, 4), w, b, 0.1),
        CUBE,
        (3, 4),
        (3, 4),
    ),
    real("layer_norm", lambda x, b: nf.layer_norm(x, bias=b, axis=0), None, CUBE, ()),
    real(
        "rms_norm",
        lambda x, w: nf.rms_norm(x, weight=w, eps=0.1),
        lambda t, x, w: t.rms_norm(x, (4,), w, 0.1),
        CUBE,
        (4,),
    ),
    real(
        "group_norm",
        lambda x, w, b: nf.group_norm(x, 2, w, b),
        lambda t, x, w, b: t.group_norm(x, 2, w, b),
        (2, 4, 3),
        (4,),
        (4,),
    ),
]

COUNTS = np.array([2, 0, 1, 3, 1])
MATRIX_PRODUCTS = [
    *(
        case("matmul", None, "matmul", *shapes)
        for shapes in [((2, 3), (3, 4)), ((3,), (2, 3, 2)), ((2, 1, 2, 3), (2, 3, 1)), ((3,), (3,))]
    ),
    case("linear", None, lambda t, *xs: t.nn.functional.linear(*xs), (2, 2, 3), (4, 3), (4,)),
    case("dot", None, lambda t, a, b: t.tensordot(a, b, ([1], [1])), (2, 3), (2, 3, 2)),
    case("dot", None, "multiply", (), (2, 3)),
    case(
        "tensordot",
        lambda a, b: nf.tensordot(a, b, ([2, 0], [0, 1])),
        lambda t, a, b: t.tensordot(a, b, ([2, 0], [0, 1])),
        CUBE,
        (4, 2),
    ),
    case("cov", None, "cov", (4,)),
    case(
        "cov",
        lambda x, y: nf.cov(x, y, rowvar=False, bias=True),
        lambda t, x, y: t.vstack([x.T, y]).cov(correction=0),
        (4, 2),
        (4,),
    ),
    case(
        "cov",
        lambda x, w: nf.cov(x, fweights=COUNTS, aweights=abs(w)),
        lambda t, x, w: x.cov(fweights=t.tensor(COUNTS), aweights=abs(w)),
        (2, 5),
        (5,),
    ),
    real("corrcoef", None, "corrcoef"),
    case("corrcoef", None, None, (2, 4), (4,)),
]

LABELS = np.array([1, 0, 1, -1, 0, 1, 0, 1, 3, 0, 1, 0])


def by_group(reduce):
    """For the groups 0 and 1 of LABELS, along the last axis."""
    return lambda t, x: t.stack([reduce(x[..., t.tensor(g == LABELS)]) for g in (0, 1)], -1)


def grouped(stat, **options):
    return lambda x: nf.grouped(x, LABELS, stat, **options)[..., :2]


def weighted(name, ddof=0):
    op = find_op(name)
    return lambda x, w: apply(op, gaps(x) if "nan" in name else x, abs(w), axis=1, ddof=ddof)


def torch_skew(_, x):
    d = x - x.mean(0)
    return (d**3).mean(0) / (d**2).mean(0) ** 1.5


def torch_weighted_var(_, x, w):
    mean = (x * abs(w)).sum(1, keepdim=True) / abs(w).sum()
    return ((x - mean) ** 2 * abs(w)).sum(1) / (abs(w).sum() - 1)


GROUPS_AND_WEIGHTS = [
    real("skew", None, torch_skew, (5, 3)),
    real("kurtosis", None, None, (5, 3)),
    real("skew", lambda x: nf.skew(x, bias=False), None, (5, 3)),
    real("kurtosis", lambda x: nf.kurtosis(x, None, False, False)),
    real("nanskew", lambda x: nf.nanskew(gaps(x), 1, False)),
    real("nankurtosis", lambda x: nf.nankurtosis(gaps(x), None)),
    real("weighted_var", weighted("weighted_var", 1), torch_weighted_var, (3, 4), (4,)),
    *(
        real(name, weighted(name), None, (3, 4), (3, 4))
        for prefix in ("", "nan")
        for name in (f"{prefix}weighted_sum", f"{prefix}weighted_var", f"{prefix}weighted_std")
    ),
    case("grouped", grouped("sum"), by_group(lambda x: x.sum(-1)), (2, 12)),
    case("grouped", grouped("mean"), by_group(lambda x: x.mean(-1)), (2, 12)),
    real("grouped", grouped("var", ddof=1, min_count=2), by_group(lambda x: x.var(-1)), (2, 12)),
    real("grouped", grouped("std", ddof=1, min_count=2), by_group(lambda x: x.std(-1)), (2, 12)),
    real("grouped", grouped("max"), by_group(lambda x: x.amax(-1)), (2, 12)),
    *(
        real("grouped", grouped(stat, min_count=2), None, (2, 12))
        for stat in ("min", "skew", "kurtosis", "first", "last", "norm2", "norm_inf")
    ),
    real(
        "grouped",
        lambda x: [
            *nf.grouped(gaps(x), LABELS.reshape(3, 4) % 2, ("nanstd", "nanmax"), (0, 1)).values()
        ],
        None,
    ),
    *(
        real(
            "grouped",
            lambda x, w, stat=stat: nf.grouped(x, LABELS, stat, 0, weights=abs(w))[:2],
            None,
            (12, 2),
            (12,),
        )
        for stat in ("average", "weighted_sum", "weighted_std")
    ),
]

CASES = [
    *ELEMENTWISE,
    *VIEWS,
    *COPIES,
    *MOMENTS,
    *EXTREMES,
    *NORMS,
    *PRODUCTS_AND_SCANS,
    *ORDER_STATISTICS,
    *SOFTMAX_FAMILY,
    *MATRIX_PRODUCTS,
    *GROUPS_AND_WEIGHTS,
    *(real(*record) for record in window_gradients.RECORDS),
]

# A case and a dtype.
RUNS = [(c, np.float64) for c in CASES] + [(c, np.complex128) for c in CASES if c.data == "complex"]
RUN_NAMES = [f"{c.op}-{np.dtype(dtype)}" for c, dtype in RUNS]

# The ops that need no record. Nothing flows through the first kind, and the cases reach the second.
STEPWISE = """
    bitwise_and bitwise_or bitwise_xor bitwise_invert bitwise_left_shift bitwise_right_shift equal
    not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not
    isnan isinf isfinite signbit argmin nanargmin argmax nanargmax any all count_nonzero argmax_rows
    count_equal count_equal_rows flatnonzero ravel_multi_index empty zeros ones eye identity arange
    empty_like zeros_like ones_like histogram assign scatter
"""
INNER = """
    sum_of_products weighted_mean singular_values singular_values_adjoint index_adjoint
    diagonal_adjoint cumprod_adjoint sum_at extreme_sum weighted_statistic rolling_deal
    rolling_collect
"""


def listed(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def random_like(arrays, *seed):
    rng = data.generator(*seed)
    draws = [(np.asarray(x), rng.normal(size=(2, *x.shape))) for x in arrays]
    return [np.asarray(a + 1j * b if x.dtype.kind == "c" else a, x.dtype) for x, (a, b) in draws]


def paired(cotangents, results):
    """The real loss whose gradient by the results is `cotangents`."""
    return sum(nf.sum(nf.real(np.conj(c) * y)) for c, y in zip(cotangents, results, strict=True))
