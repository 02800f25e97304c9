"""Runs `ndfold stats` on made-up data, then sets ndfold beside NumPy for error and time."""

import decimal
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

import ndfold as nf

# Every value below is a whole multiple of 1 / SCALE, so Python's integers can add them exactly.
SCALE = 2**128


def make_data() -> dict[str, np.ndarray]:
    """Three arrays on which a running sum in the array's own dtype goes wrong."""
    rng = np.random.default_rng(0)
    payments = rng.lognormal(5, 3, 1_000_000)
    return {
        "kelvin": rng.normal(288, 5, (500_000, 8)).astype(np.float32),
        "hidden": rng.normal(0, 1, (2048, 1024)).astype(np.float16),
        "ledger": rng.permutation(np.concatenate([payments, -payments, [0.01]])),
    }


CALLS = [
    ("mean", "kelvin", 0),
    ("std", "kelvin", 0),
    ("sum", "kelvin", None),
    ("mean", "hidden", 1),
    ("var", "hidden", 0),
    ("sum", "ledger", None),
]


def exact(op: str, values: np.ndarray) -> Decimal:
    """The statistic of a vector, from integer sums, to the decimal context's precision."""
    units = list(map(int, (values.astype(np.float64) * SCALE).tolist()))
    count, total = len(units), sum(units)
    if op in ("sum", "mean"):
        return Decimal(total) / (SCALE * (count if op == "mean" else 1))
    variance = Decimal(count * sum(unit * unit for unit in units) - total**2) / (count * SCALE) ** 2
    return variance.sqrt() if op == "std" else variance


def worst_error(results: np.ndarray, answers: list[Decimal]) -> float:
    """In units of the last place of the results' dtype, at the exact answer."""
    ulps = np.spacing(np.abs(np.array(answers, float)).astype(results.dtype)).tolist()
    return max(
        float(abs(Decimal(result) - answer) / Decimal(ulp))
        for result, answer, ulp in zip(results.ravel().tolist(), answers, ulps, strict=True)
    )


def milliseconds(call: Callable[[], Any]) -> float:
    """The best of several runs."""
    return 1e3 * min(timeit.repeat(call, number=1, repeat=7))


def comparison(arrays: dict[str, np.ndarray]) -> Table:
    """One row per call."""
    table = Table("call", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("NumPy\nulps", "ndfold\nulps", "NumPy\nms", "ndfold\nms", "speed-up"):
        table.add_column(heading, justify="right")
    for op, name, axis in CALLS:
        x = arrays[name]
        slices = [x.ravel()] if axis is None else np.moveaxis(x, axis, -1)
        answers = [exact(op, values) for values in slices]
        calls = [partial(getattr(library, op), x, axis=axis) for library in (np, nf)]
        errors = [worst_error(call(), answers) for call in calls]
        shown = [f"{error:.2f}" if error < 1e4 else f"{error:.1e}" for error in errors]
        theirs, ours = map(milliseconds, calls)
        label = f"{op}({name})" if axis is None else f"{op}({name}, axis={axis})"
        table.add_row(label, *shown, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}x")
    return table


def main() -> None:
    """Prints both parts."""
    decimal.getcontext().prec = 60
    console, arrays = Console(highlight=False), make_data()
    files = [f"{name}.npy" for name in arrays]
    with tempfile.TemporaryDirectory() as folder:
        for file, array in zip(files, arrays.values(), strict=True):
            np.save(Path(folder, file), array)
        console.print(f"$ ndfold stats {' '.join(files)}", style="bold")
        subprocess.run([sys.executable, "-m", "ndfold", "stats", *files], cwd=folder, check=True)

    console.print("\nWorst error against the exact answer, and time", style="bold")
    console.print(comparison(arrays))
    console.print("An error of at most 0.50 ulps is the exact answer, rounded once.")
    console.print(
        f"ndfold used {nf.instruction_set()} and {nf.num_threads()} threads; NumPy uses one."
    )


if __name__ == "__main__":
    main()
