"""What serving a transformer needs: the reference's values, and the same bits in any batch."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.helper import make_node
from onnx.reference import ReferenceEvaluator

import ndfold as nf
from harness.compare import assert_same_bits
from harness.onnx_nodes import make_model

WIDTH = 24


def test_onnx_has_the_operators_of_minilm():
    needed = "Add Cast Concat Constant Div Erf Gather MatMul Mul Pow ReduceMean Reshape Shape Slice"
    assert set(f"{needed} Softmax Sqrt Sub Transpose Unsqueeze".split()) <= set(nf.onnx.operators())


@pytest.fixture(scope="module")
def encoder():
    """One layer as BERT's exporter writes it, and a pooler."""
    rng = np.random.default_rng(0)
    names = ("Wq", "Wk", "Wv", "Wf", "Wp")
    constants = {name: rng.normal(0, 0.2, (WIDTH, WIDTH)).astype("f4") for name in names}
    constants |= {"bias": rng.normal(size=WIDTH).astype("f4"), "first": np.int64(0)}
    constants |= {"one": np.float32(1), "root": np.float32(2**0.5)}
    nodes = [
        *(make_node("MatMul", ["x", f"W{name}"], [name]) for name in "qkv"),
        make_node("Transpose", ["k"], ["keys"], perm=[0, 2, 1]),
        make_node("MatMul", ["q", "keys"], ["scores"]),
        make_node("Add", ["scores", "mask"], ["masked"]),
        make_node("Softmax", ["masked"], ["shares"]),
        make_node("MatMul", ["shares", "v"], ["mixed"]),
        make_node("LayerNormalization", ["mixed", "bias"], ["normal"]),
        make_node("MatMul", ["normal", "Wf"], ["h"]),
        make_node("Div", ["h", "root"], ["scaled"]),
        make_node("Erf", ["scaled"], ["erf"]),
        make_node("Add", ["erf", "one"], ["gate"]),
        make_node("Mul", ["h", "gate"], ["y"]),
        make_node("Gather", ["y", "first"], ["token"], axis=1),
        make_node("Gemm", ["token", "Wp", "bias"], ["dense"], transB=1),
        make_node("Tanh", ["dense"], ["pooled"]),
    ]
    inputs = {
        "x": (TensorProto.FLOAT, ["batch", "length", WIDTH]),
        "mask": (TensorProto.FLOAT, ["batch", 1, "length"]),
    }
    weights = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    return make_model(nodes, inputs, ["y", "pooled"], weights, ir_version=9)


def test_an_encoder_gives_each_sample_the_same_bits_in_any_batch(encoder):
    lengths = np.array([3, 19, 8, 1, 12])
    x = np.random.default_rng(1).normal(size=(5, 19, WIDTH)).astype("f4")
    mask = np.where(np.arange(19) < lengths[:, None, None], 0, -1e4).astype("f4")
    model = nf.onnx.prepare(encoder)
    y, pooled = model.run([x, mask])
    reference = ReferenceEvaluator(encoder)
    for got, want in zip((y, pooled), reference.run(None, {"x": x, "mask": mask}), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-4)
    for i, length in enumerate(lengths):
        alone = model.run([x[i : i + 1, :length], mask[i : i + 1, :, :length]])
        assert_same_bits(alone[0][0], y[i, :length])
        assert_same_bits(alone[1][0], pooled[i])
