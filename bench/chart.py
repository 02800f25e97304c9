"""Draws the README's chart: each library's speed and error on four workloads."""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from bench.libraries import BINDERS
from bench.race import measure
from bench.worker import Worker
from bench.workloads import read_workloads

SHOWN = ("sum rows", "sum columns", "var columns", "nanstd over time")
LABELS = {
    "numpy": "NumPy",
    "jax": "JAX",
    "bottleneck": "Bottleneck",
    "onnxruntime": "ONNX Runtime",
}


def main() -> None:
    """Measures with two threads, and writes the picture."""
    parser = argparse.ArgumentParser(prog="python -m bench.chart", description=__doc__)
    parser.add_argument("--torch", default=sys.executable, help="the Python that has torch")
    parser.add_argument("--output", type=Path, default=Path("docs/speed-and-error.svg"))
    args = parser.parse_args()
    workers = [
        Worker(name, args.torch if name == "torch" else sys.executable, 2) for name in BINDERS
    ]
    workers = [worker for worker in workers if worker.version]
    workloads = {w.name: w for w in read_workloads(Path(__file__).with_name("workloads.csv"))}

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ndfold", "font.size": 9})
    figure, panels = plt.subplots(2, len(SHOWN), figsize=(10, 4), layout="constrained", sharey=True)
    colours = ["#d1495b" if worker.library == "ndfold" else "#8d99ae" for worker in workers]
    labels = [LABELS.get(worker.library, worker.library) for worker in workers]
    for name, (speed_panel, error_panel) in zip(SHOWN, panels.T, strict=True):
        workload = workloads[name]
        times = measure(workload, workers, rounds=8)
        took_part = [worker for worker in workers if worker.library in times]
        speeds = {w: workload.nbytes / 1e9 / times[w.library] for w in took_part}
        errors = {w: w.error() for w in took_part}
        for panel, values, unit in (
            (speed_panel, speeds, "GB/s"),
            (error_panel, errors, "median error, ulps"),
        ):
            bars = panel.barh(labels, [values.get(w, 0) for w in workers], color=colours)
            texts = [f"{values[w]:.3g}" if w in values else "n/a" for w in workers]
            panel.bar_label(bars, texts, padding=2)
            panel.set(xlabel=unit, xticks=[], xmargin=0.25)
            panel.spines[["top", "right", "bottom"]].set_visible(False)
        speed_panel.set_title(f"{name}\n{workload.dtype} {workload.shape}")
    for worker in workers:
        worker.close()
    figure.savefig(args.output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
