"""Vectors may run past a row, but never past the array: here a forbidden page follows it."""

import ctypes
import mmap

import numpy as np
import pytest

import ndfold as nf

PAGES = 16


@pytest.fixture(scope="module")
def memory():
    size = PAGES * mmap.PAGESIZE
    whole = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    forbidden = ctypes.c_void_p(whole.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(forbidden, mmap.PAGESIZE, 0) == 0
    return whole[:size]


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize("instruction_set", nf.instruction_sets())
def test_short_rows_at_the_end_of_memory(memory, dtype, instruction_set):
    nf.cap_instruction_set(instruction_set)
    values = memory.view(dtype)
    values[:] = np.random.default_rng(0).integers(0, 20, values.size)
    for length in (*range(1, 19), 39, 63):
        for rows in (3, 17, 64, 71, 128):
            x = values[-rows * length :].reshape(rows, length)
            for view in (
                x,
                x.T,
                x[:, (length - 1) % 2 :: 2],
                x[:, length // 3 :],
                x[:, (length - 1) % 3 :: 3],
            ):
                np.testing.assert_array_equal(nf.max(view, axis=0), view.max(axis=0))
                np.testing.assert_array_equal(nf.argmin(view, axis=1), view.argmin(axis=1))
                np.testing.assert_array_equal(nf.ravel(view), view.ravel())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("instruction_set", nf.instruction_sets())
def test_stepped_elements_at_the_end_of_memory(memory, dtype, instruction_set):
    nf.cap_instruction_set(instruction_set)
    values = memory.view(dtype)
    values[:] = np.random.default_rng(0).integers(0, 20, values.size)
    for step in (2, 3):
        for length in (32, 47, 64):
            view = values[-40 * length * step :].reshape(40, -1)[:, step - 1 :: step]
            np.testing.assert_array_equal(nf.sum(view, axis=0), view.sum(axis=0))
            np.testing.assert_array_equal(nf.sum(view), view.sum())


@pytest.mark.parametrize("instruction_set", nf.instruction_sets())
def test_pairs_that_overlap_or_have_forbidden_pages_between_them(memory, instruction_set):
    nf.cap_instruction_set(instruction_set)
    memory[:] = 0x3F
    views = [
        np.ndarray((33, 2), np.float32, memory, len(memory) - 32 * stride - 8, (stride, 4))
        for stride in (5, 6, 7)
    ]
    page = mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, 40 * page), np.uint8)
    pages[:] = 0x3F
    for start in range(pages.ctypes.data + page, pages.ctypes.data + len(pages), 2 * page):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start), page, 0) == 0
    views.append(np.ndarray((20, 2), np.float32, pages, page - 8, (2 * page, 4)))
    for view in views:
        np.testing.assert_array_equal(nf.sum(view, axis=1), view.sum(axis=1))
