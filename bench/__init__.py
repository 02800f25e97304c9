"""Times ndfold beside its peers on the workloads of a CSV table.

Each library runs in a process of its own. On each workload they take turns for several rounds,
because a shared machine's bandwidth drifts; a figure is the lowest of the rounds' medians.
Libraries that are not installed are left out and named. "ratio" is the fastest peer's time over
ndfold's. ndfold's results are first checked against float64 NumPy: a wrong one ends the run.
"""
