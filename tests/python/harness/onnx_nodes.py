"""Short ways to make and run ONNX nodes and models."""

import numpy as np
from onnx import AttributeProto, helper

import ndfold as nf


def ints(*values):
    return np.array(values, np.int64)


def make_node(op, inputs, outputs=1, **attributes):
    """An input of None is left out."""
    names = ["" if x is None else f"in{i}" for i, x in enumerate(inputs)]
    node = helper.make_node(op, names, [f"out{i}" for i in range(outputs)])
    for name, value in attributes.items():
        is_empty = isinstance(value, list) and not value
        kind = AttributeProto.INTS if is_empty else None
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    return node


def run(op, *inputs, opset=None, outputs=1, **attributes):
    node = make_node(op, inputs, outputs, **attributes)
    results = nf.onnx.run_node(node, inputs, opset_version=opset)
    assert len(results) == outputs
    return results[0] if outputs == 1 else results


def make_model(nodes, inputs, outputs, initializers=(), opset=18, **options):
    """`inputs` maps a name to an element type and a shape."""
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, *declared) for name, declared in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        initializers,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], **options)
