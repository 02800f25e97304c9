"""A model's graph: checked once, and then walked for each run."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from ndfold._ndfold_core import DType, Tensor
from ndfold._typing import Array
from ndfold.onnx._node import DEFAULT_DOMAINS, Step, refuse_unsupported
from ndfold.onnx._values import Feeds, as_outputs, dtype_of, listed, read_tensor, run_on_arrays

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto


class _Declared(NamedTuple):
    """A tensor input. None stands for an extent, or a whole shape, that is left open."""

    dtype: DType
    shape: tuple[int | None, ...] | None

    def check(self, name: str, x: Tensor) -> None:
        if x.dtype is not self.dtype:
            raise TypeError(f"input {name!r} must be {self.dtype}, got {x.dtype}")
        if self.shape is not None and (
            len(self.shape) != x.ndim
            or any(want not in (None, got) for want, got in zip(self.shape, x.shape, strict=True))
        ):
            raise ValueError(f"input {name!r} must have shape {self.shape}, got {x.shape}")


class PreparedModel:
    """What `prepare` gives. It keeps no state between runs, so threads may share it."""

    def __init__(self, model: ModelProto) -> None:
        if model.functions:
            from onnx.inliner import inline_local_functions

            model = inline_local_functions(model)
        graph = model.graph
        refuse_unsupported(graph.node)
        if graph.sparse_initializer:
            raise NotImplementedError("sparse initializers are not supported")
        self._initializers = {
            x.name: read_tensor(x, f"initializer {x.name!r}") for x in graph.initializer
        }
        self._inputs: list[str] = [x.name for x in graph.input]
        self._outputs: list[str] = [x.name for x in graph.output]
        self._declared = {
            x.name: _declared(x) for x in graph.input if x.type.HasField("tensor_type")
        }
        # Sequences and optionals can only pass through Identity. Each leads back to its input.
        self._passed = {name: name for name in self._inputs if name not in self._declared}
        self._steps = self._read_nodes(graph, _default_opset(model))
        self._last_use = {
            name: i
            for i, (_, step) in enumerate(self._steps)
            for name in step.inputs + step.outputs
        }

    def run(self, inputs: Feeds, **_: Any) -> tuple[Array, ...]:
        """The outputs, by position or by name. They share no memory with anything else.

        `inputs` is a dict, or holds an array for each input that has no initializer, or for all.
        """
        feeds = self._named(inputs)
        names = [name for name in feeds if name in self._declared]

        def walk(tensors: list[Tensor]) -> list[Tensor]:
            return self._walk(dict(zip(names, tensors, strict=True)))

        computed = iter(run_on_arrays("onnx", walk, [feeds[name] for name in names]))
        values = [
            copy.deepcopy(feeds[self._passed[name]]) if name in self._passed else next(computed)
            for name in self._outputs
        ]
        return as_outputs(self._outputs, values)

    def _read_nodes(self, graph: GraphProto, opset: int) -> list[tuple[str, Step]]:
        known = {*self._inputs, *self._initializers}
        steps = []
        for i, node in enumerate(graph.node):
            label = f"node {node.name!r}" if node.name else f"node {i}"
            with _noting(label):
                step = Step(node, opset)
                _connect(node.op_type, step, known)
                if not self._passes_through(node, step):
                    steps.append((label, step))
        for name in self._outputs:
            if name not in known:
                raise ValueError(f"nothing in the graph gives its output {name!r}")
        return steps

    def _passes_through(self, node: NodeProto, step: Step) -> bool:
        name = next((name for name in step.inputs if name in self._passed), None)
        if name is None:
            return False
        if node.op_type != "Identity":
            raise TypeError(f"{node.op_type}: input {name!r} is not declared as a tensor")
        self._passed[step.outputs[0]] = self._passed[name]
        return True

    def _named(self, inputs: Feeds) -> Mapping[str, Any]:
        required = [name for name in self._inputs if name not in self._initializers]
        if isinstance(inputs, Mapping):
            if unknown := [name for name in inputs if name not in self._inputs]:
                raise ValueError(f"the model has no input {unknown[0]!r}; it has {self._inputs}")
            if missing := [name for name in required if name not in inputs]:
                raise ValueError(f"input {missing[0]!r} is missing")
            return inputs
        arrays = listed(inputs)
        names = self._inputs if len(arrays) == len(self._inputs) else required
        if len(arrays) != len(names):
            raise ValueError(f"the model's inputs are {required}, got {len(arrays)} array(s)")
        return dict(zip(names, arrays, strict=True))

    def _walk(self, feeds: dict[str, Tensor]) -> list[Tensor]:
        for name, tensor in feeds.items():
            self._declared[name].check(name, tensor)
        values = self._initializers | feeds
        wanted = set(self._outputs)
        # The outputs that have memory of their own, which nobody has been given yet.
        unshared: set[str] = set()
        for i, (label, step) in enumerate(self._steps):
            gives_output = not wanted.isdisjoint(step.outputs)
            with _noting(label):
                results = step.run([values[x] for x in step.inputs], allows_views=not gives_output)
            values.update(zip(step.outputs, results, strict=True))
            unshared.update(wanted.intersection(step.outputs))
            for name in {*step.inputs, *step.outputs} - wanted:
                if self._last_use[name] == i:
                    del values[name]
        outputs = []
        for name in self._outputs:
            if name not in self._passed:
                outputs.append(values[name] if name in unshared else values[name].copy())
                unshared.discard(name)
        return outputs


@contextmanager
def _noting(label: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"in {label} of the graph")
        raise


def _connect(op_type: str, step: Step, known: set[str]) -> None:
    for name in step.inputs:
        if name not in known:
            raise ValueError(f"{op_type}: no input, initializer or earlier node gives {name!r}")
    for name in step.outputs:
        if name in known:
            raise ValueError(f"{op_type}: {name!r} already has a value")
        known.add(name)


def _default_opset(model: ModelProto) -> int:
    versions = [x.version for x in model.opset_import if x.domain in DEFAULT_DOMAINS]
    # Before IR version 3 there was only the first.
    if not versions and model.ir_version not in (1, 2):
        raise ValueError("the model imports no opset of the default domain")
    return int(max(versions, default=1))


def _declared(value: ValueInfoProto) -> _Declared:
    declared = value.type.tensor_type
    # Some exporters write -1 for an open extent.
    shape = tuple(
        x.dim_value if x.HasField("dim_value") and x.dim_value >= 0 else None
        for x in declared.shape.dim
    )
    dtype = dtype_of(declared.elem_type, f"input {value.name!r}")
    return _Declared(dtype, shape if declared.HasField("shape") else None)
