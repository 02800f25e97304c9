"""Runs ops over layouts and settings, and compares each result with the oracle's."""

import numpy as np

import ndfold as nf
from harness.compare import difference
from harness.layouts import ALIASES, row_major
from harness.reference import Reference

THREAD_COUNTS = (1, 2, 3, 7)
# As in src/core/tuning.h. A smaller input never gets a further thread.
ELEMENTS_PER_THREAD = 24 << 10


def outcome(device, op, x, shape, options):
    """The result on the host, or the kind of error that the call raised."""
    if "out" in options:
        options = options | {"out": device.place(np.full(shape, 77, options["out"]))}
    try:
        result = op.call(nf, x, **options)
    except (TypeError, ValueError) as error:
        return type(error)
    assert result is options.get("out", result)
    return device.fetch(result)


def check(device, ops, x, *, layouts=(row_major,), threads=(2,), note="", **options):
    """Asserts that each op gives the oracle's bits. The option `out` is given as its dtype."""
    assert ops
    ops = [op for op in ops if device.name == "cpu" or not op.needs_cpu]
    assert len(threads) == 1 or x.size >= max(threads) * ELEMENTS_PER_THREAD, "too small to share"
    shared = Reference(x, **options)
    placed = options.copy()
    if "where" in options:
        placed["where"] = device.place(options["where"])
    faults = {}
    for layout in layouts:
        view = layout(x)
        reference = Reference(view, **options) if layout in ALIASES else shared
        wanted = [(op, reference.result(op)) for op in ops]
        source = device.place(view)
        for setting in device.settings(threads):
            for op, want in wanted:
                if fault := difference(outcome(device, op, source, reference.shape, placed), want):
                    faults.setdefault(op.name, f"{op.name} ({layout.__name__}, {setting}): {fault}")
    shown = {key: getattr(value, "shape", None) or value for key, value in options.items()}
    assert not faults, "\n".join([f"{note} {x.dtype} {x.shape} {shown}", *faults.values()])
