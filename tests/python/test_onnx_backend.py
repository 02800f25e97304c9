"""The back end around the operators: opsets, feeds, outputs, memory and bad models."""

import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, defs, helper, numpy_helper
from onnx.helper import make_node

import ndfold as nf
from harness.compare import assert_same_bits
from harness.dtypes import F32, I16, I32
from harness.onnx_nodes import ints, make_model, run

FLOAT = TensorProto.FLOAT
X = np.array([[1, 2, 3], [4, 5, 9]], F32)
INPUT = {"x": (FLOAT, ["rows", 3])}


def initializer(name, value):
    return numpy_helper.from_array(value, name)


def centring_model():
    nodes = [make_node("ReduceMean", ["x", "axes"], ["m"]), make_node("Sub", ["x", "m"], ["y"])]
    inputs = INPUT | {"axes": (TensorProto.INT64, [1])}
    return make_model(nodes, inputs, ["y", "m"], [initializer("axes", ints(1))])


def test_feeds_by_position_and_by_name():
    prepared = nf.onnx.prepare(centring_model())
    for feeds in (X, [X], (X, ints(-1)), {"x": X}):
        outputs = prepared.run(feeds)
        assert_same_bits(outputs["y"], np.array([[-1, 0, 1], [-2, -1, 3]], F32))
        assert outputs[1] is outputs["m"]
    assert_same_bits(prepared.run({"x": X, "axes": ints(0)})["m"], np.array([[2.5, 3.5, 6]], F32))
    assert_same_bits(nf.onnx.run_model(centring_model(), [X[:1]])[1], np.array([[2]], F32))


def test_run_node_takes_a_dict_and_leaves_out_unnamed_outputs():
    (square,) = nf.onnx.run_node(make_node("Mul", ["x", "x"], ["y"]), {"x": X})
    assert_same_bits(square, X * X)
    node = make_node("LayerNormalization", ["x", "scale", ""], ["y", "", "inverse"], epsilon=0.0)
    outputs = nf.onnx.run_node(node, [np.array([1, 5], F32), np.ones(2, F32)])
    assert [x.tolist() for x in outputs] == [[-1, 1], [0.5]]
    with pytest.raises(ValueError, match=r"inputs are \['x', 'scale'\], got 1"):
        nf.onnx.run_node(node, [X])


def test_the_kind_of_array_comes_back_and_gradients_pass():
    prepared = nf.onnx.prepare(centring_model())
    assert type(prepared.run(nf.asarray(X))[0]) is nf.Tensor
    gradient = nf.grad(lambda x: nf.sum(prepared.run(x)["y"] ** 2))(X)
    assert_same_bits(gradient, np.array([[-2, 0, 2], [-4, -2, 6]], F32))
    with pytest.raises(ValueError, match="'axes' decides a shape"):
        nf.compile(lambda x, axes: prepared.run([x, axes])[0])(X, ints(1))


def test_devices():
    assert nf.onnx.supports_device("CPU")
    assert not nf.onnx.supports_device("CUDA")
    with pytest.raises(ValueError, match="'CUDA:0' is not supported"):
        nf.onnx.prepare(centring_model(), "CUDA:0")


def test_importing_the_back_end_does_not_import_onnx():
    code = "import sys, ndfold.onnx; print('onnx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_without_an_opset_the_newest_that_fits_applies():
    assert run("ReduceSum", X, axes=[0], keepdims=0).tolist() == [5, 7, 12]
    assert run("ReduceSum", X, ints(0), keepdims=0).tolist() == [5, 7, 12]
    assert run("ReduceMax", X > 8, keepdims=0).item() is True
    assert run("ReduceLogSum", X.astype(I32), keepdims=0).item() == 3
    assert run("Softmax", np.zeros((1, 2, 2), F32)).ravel().tolist() == [0.5] * 4


@pytest.mark.parametrize(
    ("op", "inputs", "options", "error", "cause"),
    [
        ("ReduceSum", [X], {"axes": [0], "opset": 13}, ValueError, "13, .*'axes'; it is an input"),
        ("ReduceMax", [X, ints(0)], {"opset": 17}, ValueError, "at most 1 input"),
        ("ReduceMax", [X > 0], {"axes": [0]}, TypeError, "opset 17, input 'data' cannot be bool"),
        ("ReduceSum", [X.astype(I16)], {}, TypeError, "cannot be int16: expected int32, int64"),
        ("ReduceSum", [X], {"axes": 0, "opset": 11}, TypeError, "must be a list of integers"),
        ("ReduceSum", [X], {"keep": 1}, ValueError, "no attribute 'keep'"),
        ("CumProd", [X, ints(0)], {"opset": 25}, ValueError, "came with opset 26"),
        ("Abs", [X], {"opset": 0}, ValueError, "opset 0 is unknown"),
        ("Abs", [X], {"opset": 1000}, NotImplementedError, "opset 1000 is unknown"),
    ],
)
def test_a_node_that_does_not_fit(op, inputs, options, error, cause):
    with pytest.raises(error, match=f"^{op}: .*{cause}"):
        run(op, *inputs, **options)


def test_a_later_opset_will_do_for_an_operator_that_it_leaves_alone(monkeypatch):
    monkeypatch.setattr(defs, "onnx_opset_version", lambda: 1000)
    assert_same_bits(run("Abs", -X, opset=1000), X)


def test_prepare_names_every_unsupported_operator():
    nodes = [
        make_node("Relu", ["x"], ["a"]),
        make_node("Abs", ["a"], ["b"], domain="com.example"),
        make_node("If", ["b"], ["y"], then_branch=helper.make_graph([], "then", [], [])),
    ]
    with pytest.raises(NotImplementedError, match=r"operator\(s\): If, Relu, com\.example\.Abs$"):
        nf.onnx.prepare(make_model(nodes, INPUT, ["y"]))
    with pytest.raises(NotImplementedError, match="Relu"):
        nf.onnx.run_node(nodes[0], [X])


def test_local_functions_are_inlined():
    body = [make_node("Add", ["a", "a"], ["b"])]
    twice = helper.make_function(
        "local", "Twice", ["a"], ["b"], body, [helper.make_opsetid("", 18)]
    )
    nodes = [make_node("Twice", ["x"], ["y"], domain="local")]
    model = make_model(nodes, INPUT, ["y"], functions=[twice])
    model.opset_import.append(helper.make_opsetid("local", 1))
    assert_same_bits(nf.onnx.run_model(model, [X])[0], 2 * X)


def test_outputs_share_memory_with_nothing():
    nodes = [
        make_node("Identity", ["x"], ["same"]),
        make_node("Transpose", ["w"], ["inner"]),
        make_node("Flatten", ["inner"], ["flat"]),
        make_node("Constant", [], ["constant"], value=initializer("", X)),
        make_node("Neg", ["x"], ["new"]),
        make_node("Cast", ["new"], ["cast"], to=FLOAT),
        make_node("Split", ["x"], ["top", "bottom"], num_outputs=2),
    ]
    names = ["x", "w", "same", "flat", "constant", "new", "new", "cast", "top", "bottom"]
    want = [X, X, X, X.T, X, -X, -X, -X, X[:1], X[1:]]
    prepared = nf.onnx.prepare(make_model(nodes, INPUT, names, [initializer("w", X)]))
    x = X.copy()
    for _ in range(2):
        for output, expected in zip(prepared.run([x]), want, strict=True):
            assert_same_bits(output, expected)
            output[...] = -7
    assert_same_bits(x, X)


@pytest.mark.parametrize("wrap", [np.asarray, nf.asarray])
@pytest.mark.parametrize("op", ["Identity", "Transpose", "Flatten", "Squeeze", "Max"])
def test_the_output_of_a_node_is_no_view(op, wrap):
    assert not np.shares_memory(np.asarray(run(op, wrap(X))), X)


def test_a_sequence_passes_through_identity_as_a_copy():
    model = make_model([make_node("Identity", ["s"], ["y"])], {}, ["y"])
    model.graph.input.append(helper.make_tensor_sequence_value_info("s", FLOAT, None))
    ((first,),) = nf.onnx.run_model(model, [[X]])
    assert_same_bits(first, X)
    assert not np.shares_memory(first, X)
    model.graph.node[0].op_type = "Abs"
    with pytest.raises(TypeError, match="'s' is not declared as a tensor"):
        nf.onnx.prepare(model)


def with_initializer(**fields):
    return make_model([], INPUT, ["x"], [TensorProto(name="w", **fields)])


def without_opset():
    model = centring_model()
    del model.opset_import[:]
    return model


def of_nodes(*nodes):
    return make_model(nodes, INPUT, ["y"])


@pytest.mark.parametrize(
    ("model", "error", "cause"),
    [
        ("model.onnx", TypeError, "expected an onnx.ModelProto, got str"),
        (without_opset(), ValueError, "imports no opset"),
        (of_nodes(), ValueError, "gives its output 'y'"),
        (of_nodes(make_node("Abs", ["y"], ["y"])), ValueError, "earlier node gives 'y'"),
        (of_nodes(make_node("Abs", ["x"], ["x"])), ValueError, "'x' already has a value"),
        (of_nodes(make_node("Add", ["x"], ["y"])), ValueError, "input 'B' is required"),
        (of_nodes(make_node("ReduceSum", ["x"], ["y"], axes=[0])), ValueError, "it is an input"),
        (of_nodes(make_node("Cast", ["x"], ["y"], to=17)), NotImplementedError, "element type 17"),
        (make_model([], {"x": (8, None)}, ["x"]), NotImplementedError, "'x': element type 8"),
        (with_initializer(data_type=8), NotImplementedError, "'w': element type 8"),
        (with_initializer(data_type=FLOAT, dims=[2]), ValueError, "'w': its data does not fit"),
        (with_initializer(data_type=FLOAT, data_location=1), ValueError, "'w': .*another file"),
    ],
)
def test_prepare_refuses_a_bad_model(model, error, cause):
    with pytest.raises(error, match=cause):
        nf.onnx.prepare(model)


@pytest.mark.parametrize(
    ("feeds", "error", "cause"),
    [
        ([], ValueError, r"inputs are \['x'\], got 0"),
        ({}, ValueError, "'x' is missing"),
        ({"x": X, "z": X}, ValueError, "no input 'z'"),
        ([X.astype(float)], TypeError, "'x' must be float32, got float64"),
        ([X.T], ValueError, r"'x' must have shape \(None, 3\), got \(3, 2\)"),
        ([X[0]], ValueError, "'x' must have shape"),
        ([X, ints(2)], IndexError, "(?s)ReduceMean: axis 2 .*in node 0 of the graph"),
    ],
)
def test_run_refuses_bad_feeds(feeds, error, cause):
    with pytest.raises(error, match=cause):
        nf.onnx.run_model(centring_model(), feeds)
