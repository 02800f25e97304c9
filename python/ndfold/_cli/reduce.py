"""`ndfold reduce`: one reduction of one tensor of any size, into a `.npy` file."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold import any as any_true, describe
from ndfold._cli.inputs import READ_ERRORS, Chosen, add_input_options, load, no_match, one_line
from ndfold._cli.output import new_npy
from ndfold._cli.progress import progress_bar
from ndfold._cli.reduction import reduce_in_parts
from ndfold._cli.text import EXIT_TROUBLE, complain, counted
from ndfold._ndfold_core import STATISTICS
from ndfold._readers import FORMATS, FormatError, StoredTensor
from ndfold._readers.errors import cause_of, within
from ndfold._readers.stored import Source

_OPS = [
    row.name
    for row in STATISTICS.values()
    if row.streams and not (row.takes_weights or row.needs_labels)
]


def add_command(commands: Any) -> None:
    """Add `reduce` to a parser's subcommands."""
    parser = commands.add_parser(
        "reduce",
        help="reduce a tensor of any size into a .npy file",
        description="Reduce one tensor along some axes, with the bits of the same call in memory. "
        "The output is replaced only when it is complete.",
    )
    parser.add_argument("op", choices=_OPS, metavar="OP", help=f"one of {', '.join(_OPS)}")
    parser.add_argument("file", metavar="FILE", help=FORMATS)
    parser.add_argument("-o", "--output", required=True, metavar="OUT.npy", help="the result")
    parser.add_argument(
        "--axis",
        nargs="+",
        action="extend",
        help="the axes to reduce, by number or by a dimension's name; all by default",
    )
    parser.add_argument("--keepdims", action="store_true", help="keep them, with length one")
    parser.add_argument("--ddof", type=float, help="var and std divide by N - DDOF")
    parser.add_argument(
        "--round-to",
        choices=("float16", "float32", "float64"),
        help="the dtype that a sum, mean, variance or norm is rounded to",
    )
    add_input_options(parser)
    parser.set_defaults(run=lambda arguments: _run(parser, arguments))


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    if arguments.ddof is not None and not STATISTICS[arguments.op].takes_ddof:
        parser.error(f"--ddof does not apply to {arguments.op}")
    if arguments.round_to is not None and not STATISTICS[arguments.op].rounds:
        parser.error(f"--round-to does not apply to {arguments.op}")
    if arguments.output == "-" or arguments.output.endswith("/"):
        parser.error(f"-o needs the name of a file, not {arguments.output!r}")
    try:
        tensor, source = _only(load(arguments.file, arguments), arguments)
    except READ_ERRORS as error:
        complain(arguments.file, cause_of(error))
        return EXIT_TROUBLE
    try:
        _reduce(tensor, source, arguments)
    except (ValueError, TypeError, MemoryError) as error:
        complain(arguments.file, cause_of(error))
    except OSError as error:  # Those of the input have become FormatError.
        complain(arguments.output, f"cannot write the output: {cause_of(error)}")
    else:
        return 0
    return EXIT_TROUBLE


def _only(chosen: Chosen, arguments: argparse.Namespace) -> tuple[StoredTensor, Source]:
    tensors, causes = chosen
    tensors = [tensor for tensor in tensors if tensor.holds_numbers] or tensors
    if not tensors and not causes:
        raise FormatError(no_match(arguments))
    if len(tensors) > 1:
        names = ", ".join(tensor.name for tensor in tensors[:5]) + ", ..." * (len(tensors) > 5)
        raise FormatError(f"choose one of {counted(len(tensors), 'tensor')} with --name: {names}")
    if causes or tensors[0].source is None:
        raise FormatError(one_line(causes) or f"tensor {tensors[0].name!r:.200} holds no numbers")
    return tensors[0], tensors[0].source


def _axis_number(tensor: StoredTensor, word: str) -> int:
    try:
        axis = int(word)
    except ValueError:
        return _axis_named(tensor, word)
    if not -len(tensor.shape) <= axis < len(tensor.shape):
        raise ValueError(f"axis {axis} is out of range for shape {tensor.shape}")
    return axis


def _axis_named(tensor: StoredTensor, name: str) -> int:
    names, subject = tensor.dimensions(), f"tensor {tensor.name!r:.200}"
    if names.count(name) > 1:
        raise ValueError(f"{subject} has several dimensions {name!r}; give the axis's number")
    if name in names:
        return names.index(name)
    listed = ", ".join(str(x or number) for number, x in enumerate(names))
    hint = f"its dimensions are {listed}" if any(names) else "its axes have only numbers"
    raise ValueError(f"{subject} has no dimension {name!r}: {hint}")


def _reduce(tensor: StoredTensor, source: Source, arguments: argparse.Namespace) -> None:
    op, ndim = arguments.op, len(tensor.shape)
    numbers = [_axis_number(tensor, word) for word in arguments.axis or ()]
    axes = tuple(sorted(normalize_axis_tuple(numbers or range(ndim), ndim)))
    if STATISTICS[op].needs_values and any(tensor.shape[axis] == 0 for axis in axes):
        raise ValueError(f"{op} of no values: a reduced axis of shape {tensor.shape} is empty")

    # A .npy file cannot name bfloat16, so such results are float32.
    is_bfloat16 = source.dtype.name == "bfloat16"
    round_to = arguments.round_to or ("float32" if is_bfloat16 else None)
    options: dict[str, Any] = {"ddof": arguments.ddof or 0, "round_to": round_to}
    dtype = describe(np.zeros(1, source.dtype), op, **options)[op].dtype
    dtype = np.dtype(np.float32) if dtype.name == "bfloat16" else dtype
    with_ones = tuple(1 if axis in axes else n for axis, n in enumerate(tensor.shape))
    without = tuple(n for axis, n in enumerate(tensor.shape) if axis not in axes)

    with (
        new_npy(Path(arguments.output), with_ones if arguments.keepdims else without, dtype) as out,
        progress_bar(Path(arguments.file).name, tensor.nbytes) as advance,
        within("tensor", tensor.name),
    ):
        for place, part in reduce_in_parts(op, tensor.shape, source, axes, options, advance):
            if STATISTICS[op].finds_position and any_true(part < 0):
                raise ValueError(f"{op} of no values: a slice is all NaN")
            out.reshape(with_ones)[place] = part
