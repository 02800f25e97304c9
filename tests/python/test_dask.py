"""Dask arrays: the oracle's bits for any chunking, nothing loaded early, and a real cluster."""

import os
import subprocess
import sys
import time

import dask
import dask.array as da
import distributed
import numpy as np
import pytest
from dask.callbacks import Callback
from dask.sizeof import sizeof

import ndfold as nf
from harness import data, rationals
from harness.compare import assert_same_bits
from harness.dtypes import BF16, BOOL, F16, F32, F64, I8, I64
from harness.op_table import OPS, named
from harness.reference import Reference

SHAPE = (13, 6, 7)
AXES = [None, 0, -1, (0, 2), (2, 1), ()]


@pytest.fixture(autouse=True)
def on_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def chunked(x, rng):
    """In uneven chunks, some of them empty."""
    ends = [np.sort(rng.integers(n + 1, size=rng.integers(3))) for n in x.shape]
    chunks = [tuple(np.diff([0, *cuts, n]).tolist()) for cuts, n in zip(ends, x.shape, strict=True)]
    return da.from_array(x, tuple(chunks))


def untouchable(shape=SHAPE, dtype=F32):
    def fail(_block):
        raise AssertionError("the array was loaded")

    return da.zeros(shape, dtype=dtype, chunks=4).map_blocks(
        fail, meta=np.empty((0,) * len(shape), dtype)
    )


def assert_computes_to(lazy, want):
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (want.shape, want.dtype)
    assert_same_bits(lazy.compute(), want)


@pytest.mark.parametrize("op", OPS, ids=repr)
def test_every_op_for_many_chunkings(op):
    rng = data.generator(op.name)
    for axis, dtype in zip(AXES * 2, [F32] * 6 + [F64, BF16, I8, I64, BOOL, F16], strict=True):
        x = data.make(data.mixed, dtype, SHAPE, axis)
        options = {"axis": axis, "keepdims": bool(rng.integers(2))}
        want = Reference(x, **options).result(op)
        with dask.config.set(split_every=int(rng.integers(2, 9))):
            lazy = op.call(nf, chunked(x, rng), **options)
        if want is ValueError:
            with pytest.raises(ValueError, match=f"^{op.name}: All-NaN"):
                lazy.compute()
        else:
            assert_computes_to(lazy, want)


@pytest.mark.parametrize("axis", AXES, ids=str)
@pytest.mark.parametrize("kind", [data.repeated, data.signed_zeros, data.mostly_nan, data.mixed])
def test_describe_with_a_mask_breaks_ties_by_position(kind, axis):
    rng = data.generator(kind.__name__, axis)
    x = data.make(kind, F32, SHAPE, axis)
    where = rng.random(SHAPE[1:]) < 0.6
    reference = Reference(x, axis, where=where, ddof=1)
    mask = chunked(where, rng) if kind is data.mixed else where
    lazy = nf.describe(chunked(x, rng), [op.name for op in OPS], axis, where=mask, ddof=1)
    (got,) = dask.compute(lazy)
    for op in OPS:
        assert_same_bits(
            got[op.name], reference.evaluate(op, reference.slices, reference.result_dtype(op))
        )


@pytest.mark.parametrize("options", [{"dtype": F64}, {"dtype": I8}, {"initial": 0.5}], ids=str)
def test_options_of_a_sum(options):
    x = data.make(data.normal, F32, SHAPE, 0) * 100
    want = Reference(x, 0, **options).result(*named("sum"))
    assert_computes_to(nf.sum(chunked(x, data.generator(0)), 0, **options), want)


@pytest.mark.parametrize(
    ("axis", "given", "placed"),
    [
        (0, (13,), (13, 1, 1)),
        (None, (6, 1), (6, 1)),
        ((0, 2), SHAPE, SHAPE),
        ((2, 0), (7, 13), None),
    ],
)
def test_weighted_means(axis, given, placed):
    rng = data.generator(given)
    x, w = data.make(data.gaps, F32, SHAPE, axis), rng.random(given)
    spread = w.T[:, None] if placed is None else w.reshape(placed)
    want = rationals.by_slice(rationals.weighted_mean(F64, True), F64, axis, x, spread)
    for a, weights in (
        (chunked(x, rng), w),
        (chunked(x, rng), chunked(w, rng)),
        (x, chunked(w, rng)),
    ):
        assert_computes_to(nf.nanaverage(a, axis, weights), want)


def test_other_spellings_and_odd_arrays():
    x = da.from_array(np.array([[3.0, 0], [-4, 0]]), 1)
    assert nf.linalg.norm(x).compute() == 5
    assert nf.linalg.norm(x, 1, axis=0).compute().tolist() == [7, 0]
    assert nf.average(x).compute() == -0.25
    assert nf.numpy.var(x, correction=1).compute() == 8.25
    assert np.isnan(nf.average(x, 0, [1, -1]).compute()).all()
    assert nf.sum(x[0, 0], axis=0).compute() == 3
    assert nf.mean(x[x != 0]).compute() == -0.5
    assert nf.mean(da.ma.masked_less(x, 0)).compute() == 1
    assert nf.sum(x[:0], axis=0).compute().tolist() == [0, 0]
    assert nf.sum(x[:0], axis=1).compute().shape == (0,)


def test_nothing_is_computed_and_equal_calls_share_their_tasks():
    x = untouchable()
    assert all(isinstance(op.call(nf, x, axis=0), da.Array) for op in OPS)
    assert nf.var(x, 0).name == nf.var(x, 0).name
    assert len({nf.var(x, 0).name, nf.var(x, 0, ddof=1).name, nf.var(x, 0, dtype=F64).name}) == 3


REFUSALS = {
    "median": nf.median,
    "cumsum": lambda x: nf.cumsum(x, 0),
    "add": lambda x: nf.add(np.ones(7), x),
    "asarray": nf.asarray,
    "concatenate": lambda x: nf.concatenate([np.ones(SHAPE), x]),
    "global_norm": lambda x: nf.global_norm({"w": x}),
    "sum": lambda x: nf.sum([x, x]),
    "prod": lambda x: nf.prod(np.ones(SHAPE), where=x > 0),
    "vector_norm": lambda x: nf.linalg.vector_norm(x, ord=3),
    "norm": lambda x: nf.linalg.norm(x, 1, axis=(0, 1)),
    "var": lambda x: nf.var(x, mean=1.0),
    "mean": lambda x: nf.mean(x, out=np.empty(())),
    "average": lambda x: nf.average(x, returned=True),
    "std": lambda x: nf.std(x.astype(complex)),
    "torch.mean": nf.torch.mean,
    "numpy.median": nf.numpy.median,
    "Accumulator.update": lambda x: nf.Accumulator().update(x),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_any_other_call_is_refused_by_name(name):
    with pytest.raises(TypeError, match=f"^{name}: .*Dask array"):
        REFUSALS[name](untouchable())


def test_transforms_load_nothing_either():
    for transform in (nf.grad, nf.compile):
        with pytest.raises(TypeError, match="Dask array"):
            transform(nf.sum)(untouchable())


def test_bad_arguments_are_refused_at_once():
    x = untouchable()
    with pytest.raises(np.exceptions.AxisError, match=r"^mean: "):
        nf.mean(x, 3)
    with pytest.raises(ValueError, match=r"^max: .*empty"):
        nf.max(x[:0], 0)
    with pytest.raises(ValueError, match=r"^sum: .*where"):
        nf.sum(x, where=[True] * 5)
    with pytest.raises(ValueError, match=r"^argmax: .*compute_chunk_sizes"):
        nf.argmax(x[x > 0])


def test_a_task_keeps_to_its_own_thread_and_tells_its_size(monkeypatch):
    seen, sizes = [], []
    update = nf.Accumulator.update

    def watched(*arguments, **options):
        seen.append(nf.num_threads())
        return update(*arguments, **options)

    def measure(key, result, *_):
        if "summarise" in key[0]:
            sizes.append(sizeof(result))

    monkeypatch.setattr(nf.Accumulator, "update", watched)
    nf.set_num_threads(4)
    lazy = nf.var(da.ones((4, 1000), chunks=(2, 1000)), 0)
    with Callback(posttask=measure):
        lazy.compute(scheduler="threads", optimize_graph=False)
    assert seen == [1, 1]
    assert [40_000 < size < 100_000 for size in sizes] == [True, True]
    assert nf.num_threads() == 4


@pytest.mark.parametrize("loses_a_worker", [False, True])
def test_a_cluster_of_two_processes(loses_a_worker, tmp_path):
    x = data.make(data.mixed, F32, (240, 50), 0)
    ops = named("nanmean", "nanstd", "sum", "argmax")
    reference = Reference(x, 0)

    def load(block, block_id=None):
        (tmp_path / f"{block_id[0]}-{os.getpid()}").touch()
        time.sleep(0.02)
        started = list(tmp_path.glob("*-*"))
        if loses_a_worker and len(started) > 12 and not (tmp_path / "lost").exists():
            (
                tmp_path / "lost"
            ).mkdir()  # Of two workers that get here at once, one fails and retries.
            os._exit(1)
        return block

    def threads_here():
        return nf.num_threads()

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(
            host="127.0.0.1", local_directory=tmp_path / "work", **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        source = da.from_array(x, (10, 50)).map_blocks(load, meta=x[:0, :0])
        lazy = nf.describe(source, [op.name for op in ops], 0)
        got = client.compute(lazy, retries=1).result()
        assert set(client.run(threads_here).values()) == {1}
    for op in ops:
        assert_same_bits(got[op.name], reference.result(op))
    loads = [path.name.split("-") for path in tmp_path.glob("*-*")]
    assert len({process for _, process in loads}) >= 2
    assert (tmp_path / "lost").exists() == loses_a_worker
    assert (len(loads) > 24) == loses_a_worker


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "any"])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_a_result_with_only_masked_values_is_masked(name, axis):
    x = np.ma.array([[1, 7], [3, 9], [2, 8]], mask=[[0, 1], [0, 1], [1, 1]])
    got = getattr(nf, name)(da.from_array(x, (2, 1), asarray=False), axis=axis).compute()
    assert got.tolist() == getattr(x, name)(axis=axis).tolist()


def test_masks_in_other_statistics():
    x = np.ma.array([[1, 7, np.nan], [3, 9, 4]], mask=[[0, 1, 0], [0, 1, 1]])
    lazy = da.from_array(x, 1, asarray=False)
    (got,) = dask.compute(nf.describe(lazy, ("count", "nanmean", "argmax", "var"), 0, ddof=1))
    assert {name: values.tolist() for name, values in got.items()} == {
        "count": [2, 0, 1],
        "nanmean": [2, None, None],
        "argmax": [1, None, 0],
        "var": [2, None, None],
    }
    assert nf.nanargmax(lazy, 0).compute().tolist() == [1, None, None]
    assert np.ma.is_masked(nf.max(lazy[:, 1]).compute())


@pytest.mark.parametrize("name", ["sum", "var", "min", "all", "argmax", "count_nonzero"])
@pytest.mark.parametrize("chunks", [1, (2, 2), ((0, 2, 1), (2,))])
def test_chunks_that_are_masked_but_declared_plain(name, chunks):
    x = np.ma.masked_equal([[1, -99], [-99, -99], [5, -99]], -99)
    lazy = da.from_array(x, chunks, asarray=False, meta=np.ndarray)
    want = {"argmax": [2, None], "count_nonzero": [2, 0]}.get(name) or getattr(x, name)(0).tolist()
    assert getattr(nf, name)(lazy, axis=0).compute().tolist() == want


def test_plain_chunks_beside_masked_ones():
    hidden = da.from_array(np.ma.masked_all((1, 2), I8), asarray=False, meta=np.ndarray)
    lazy = da.concatenate([da.ones((1, 2), dtype=I8), hidden])
    assert nf.max(lazy, axis=0).compute().tolist() == [1, 1]
    assert nf.max(lazy, axis=1).compute().tolist() == [1, None]


def test_a_masked_array_with_an_empty_chunk():
    x = da.from_array(np.ma.array([[1.0, 2]], mask=[[0, 1]]), ((0, 1), (2,)), asarray=False)
    assert nf.sum(x, axis=1).compute().tolist() == [1]


@pytest.mark.parametrize("is_lazy", [False, True])
def test_masked_weights_leave_their_elements_out(is_lazy):
    x = np.array([[1.0, 2], [3, 4], [900, 900]])
    weights = np.ma.array([1, 3, 5], mask=[0, 0, 1])
    given = da.from_array(weights, 2, asarray=False) if is_lazy else weights
    assert nf.average(da.from_array(x, 1), 0, given).compute().tolist() == [2.5, 3.5]


def test_query_planning_gives_no_warning():
    code = """import warnings, dask.array as da, ndfold as nf
warnings.simplefilter("error", FutureWarning)
x = da.arange(6, chunks=2)
for lazy in (nf.sum(x, where=x > 1), nf.argmax(x), nf.average(x, weights=x)):
    print(lazy.compute())"""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == ["14", "5", str(55 / 15)]
