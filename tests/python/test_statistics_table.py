"""Every row of the table of statistics reaches each place that reads the table."""

import dask.array as da
import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.groups import PLAIN, WEIGHTED
from harness.op_table import OPS
from harness.reference import Reference
from ndfold._cli.reduce import _OPS
from ndfold._ndfold_core import STATISTICS

X = np.float32([[1, -5, 2], [4, 0, -5], [-7, 3, 9], [4, 8, 1]])
BY_NAME = {op.name: op for op in OPS}
COUNTS = {"count": 4, "nan_count": 0, "inf_count": 0}
ROWS = [
    name
    for name, row in STATISTICS.items()
    if row.streams and not (row.takes_weights or row.needs_labels)
]


def wanted(name):
    return np.full(3, COUNTS[name]) if name in COUNTS else Reference(X, 0).result(BY_NAME[name])


def test_every_row_has_a_record_in_the_op_table():
    assert {*BY_NAME, *COUNTS} == set(ROWS)
    assert {*PLAIN, *WEIGHTED} == {name for name, row in STATISTICS.items() if row.streams}


@pytest.mark.parametrize("name", ROWS)
def test_streams_dask_and_masked_arrays(name):
    stream = nf.Accumulator(name, 0).update(X[1:], offset=1).update(X[:1], offset=0)
    assert_same_bits(stream.result()[name], wanted(name))
    assert_same_bits(nf.describe(da.from_array(X, 2), name, 0)[name].compute(), wanted(name))
    masked = np.ma.masked_equal(np.vstack([X, [99, 99, 99]]).astype(X.dtype), 99)
    assert_same_bits(nf.describe(masked, name, 0)[name].data, wanted(name))


@pytest.mark.parametrize("name", ROWS)
def test_the_command_line(name, run, tmp_path):
    np.save(tmp_path / "x.npy", X)
    run("reduce", name, tmp_path / "x.npy", "--axis", "0", "-o", tmp_path / "out.npy")
    assert_same_bits(np.load(tmp_path / "out.npy"), wanted(name))


def test_a_masked_norm_whose_order_is_an_array():
    x = np.ma.masked_greater(X, 3)
    assert nf.linalg.vector_norm(x, ord=np.array(-np.inf), axis=0).tolist() == [1, 0, 1]


def test_only_a_nan_form_refuses_a_lazy_slice_with_no_position():
    assert nf.describe(da.from_array(X, 1), "argmax", 1, where=X >= 4)["argmax"].compute()[0] == -1
    blocks = da.from_array(X, 1).map_blocks(np.ma.masked_less, 4, meta=np.empty((0, 0), X.dtype))
    assert nf.argmax(blocks, axis=1).compute().tolist() == [None, 0, 2, 1]


def test_the_command_line_offers_no_statistic_of_groups():
    assert _OPS == ROWS
