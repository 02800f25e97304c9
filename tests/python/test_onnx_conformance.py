"""ONNX's own node tests and schemas, from the installed package."""

import re
import unittest
import warnings
from collections import defaultdict

import numpy as np
import onnx.backend.test
import pytest
from onnx import AttributeProto, TensorProto, defs, helper
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

import ndfold as nf
from harness.compare import assert_same_bits
from harness.onnx_nodes import make_node

# How many node tests onnx 1.22 has, expanded forms included. Later versions add to them.
REDUCTIONS = {
    "ReduceSum": 12,
    "ReduceMax": 10,
    "ReduceMin": 10,
    "ReduceProd": 9,
    "ReduceMean": 8,
    "ReduceL1": 18,
    "ReduceSumSquare": 18,
    "ReduceLogSum": 10,
    "ReduceL2": 18,
    "ReduceLogSumExp": 18,
    "ArgMax": 16,
    "ArgMin": 16,
    "CumSum": 9,
    "CumProd": 9,
    "Hardmax": 7,
    "Softmax": 21,
    "LogSoftmax": 21,
    "LayerNormalization": 57,
    "RMSNormalization": 38,
    "GroupNormalization": 4,
    "MeanVarianceNormalization": 3,
    "BatchNormalization": 4,
    "InstanceNormalization": 2,
    "LpNormalization": 6,
    "LRN": 2,
    "GlobalAveragePool": 2,
    "GlobalMaxPool": 2,
    "GlobalLpPool": 0,
    "NegativeLogLikelihoodLoss": 36,
    "SoftmaxCrossEntropyLoss": 68,
}
SHAPES = {
    "Reshape": 10,
    "Transpose": 7,
    "Squeeze": 2,
    "Unsqueeze": 7,
    "Flatten": 9,
    "Concat": 12,
    "Expand": 2,
    "Shape": 11,
    "Size": 2,
    "Slice": 8,
    "Split": 16,
    "Tile": 2,
    "Identity": 3,
    "Gather": 4,
    "GatherElements": 3,
    "Constant": 1,
    "ConstantOfShape": 3,
}
OTHERS = sorted(set(nf.onnx.operators()) - set(REDUCTIONS) - set(SHAPES))

ELEMENT_TYPES = [number for number in range(1, 17) if number != TensorProto.STRING]
NEWEST_OPSET = min(29, defs.onnx_opset_version())

# In onnx 1.24, these expect log(1 + tiny) of a graph that rounds the sum to 1 before its Log.
CONTRADICTS_ITS_GRAPH = re.compile(r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?")


@pytest.fixture(scope="module")
def node_tests():
    """For each operator, its cases with the test that ONNX's runner makes of each."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # ONNX computes the expected values as it loads them.
        runner = onnx.backend.test.BackendTest(nf.onnx, __name__)
        cases = {case.name: case for case in load_model_tests(kind="node")}
    make_test = runner.test_cases["OnnxBackendNodeModelTest"]
    by_operator = defaultdict(list)
    for name, case in cases.items():
        nodes = model_of(cases[name.partition("_expanded")[0]]).graph.node
        if len(nodes) == 1:
            by_operator[nodes[0].op_type].append((case, make_test(f"{name}_cpu")))
    return by_operator


def model_of(case):
    return case.model or onnx.load(f"{case.model_dir}/model.onnx")


def assert_all_pass(tests):
    result = unittest.TestResult()
    unittest.TestSuite(tests).run(result)
    faults = result.failures + result.errors + result.skipped
    assert not faults, "\n".join(f"{test}: {cause}" for test, cause in faults)
    assert result.testsRun == len(tests)


@pytest.mark.parametrize(("op", "least"), (REDUCTIONS | SHAPES).items())
def test_every_node_test_passes(node_tests, op, least):
    tests = [test for x, test in node_tests[op] if not CONTRADICTS_ITS_GRAPH.fullmatch(x.name)]
    assert len(tests) >= least
    assert_all_pass(tests)


def test_a_node_test_that_contradicts_its_graph_gives_what_the_reference_gives(node_tests):
    for case, _ in node_tests["LogSoftmax"]:
        if CONTRADICTS_ITS_GRAPH.fullmatch(case.name):
            ((x,), (expected,)) = case.data_sets[0]
            (reference,) = ReferenceEvaluator(case.model).run(None, {"x": x})
            assert not np.allclose(reference, expected, rtol=case.rtol, atol=case.atol)
            assert_same_bits(nf.onnx.run_model(case.model, [x])[0], reference)


def is_in_scope(model):
    values = [*model.graph.input, *model.graph.output]
    has_our_types = all(x.type.tensor_type.elem_type in ELEMENT_TYPES for x in values)
    return has_our_types and {x.op_type for x in model.graph.node} <= set(nf.onnx.operators())


@pytest.mark.parametrize("op", [op for op in OTHERS if defs.has(op)])
def test_node_tests_of_the_other_operators_pass_with_our_dtypes(node_tests, op):
    tests = [test for case, test in node_tests[op] if is_in_scope(model_of(case))]
    assert tests
    assert_all_pass(tests)


def schemas_of(op):
    """Each opset with its schema, or None before the operator came."""
    for opset in range(1, NEWEST_OPSET + 1):
        yield opset, defs.get_schema(op, opset) if defs.has(op, opset) else None


SAMPLES = {
    AttributeProto.INT: 1,
    AttributeProto.FLOAT: 1.0,
    AttributeProto.STRING: "FLOAT",
    AttributeProto.INTS: [0],
    AttributeProto.FLOATS: [1.0],
    AttributeProto.TENSOR: helper.make_tensor("value", TensorProto.FLOAT, [1], [1]),
}


def samples_of(schema, *, only_required=False):
    return {
        name: SAMPLES[int(x.type)]
        for name, x in schema.attributes.items()
        if int(x.type) in SAMPLES and (x.required or not only_required)
    }


def dtypes_of(schema, parameter):
    allowed = {x.type_param_str: x.allowed_type_strs for x in schema.type_constraints}
    names = allowed.get(parameter.type_str, [parameter.type_str])
    return [
        helper.tensor_dtype_to_np_dtype(number)
        for number in ELEMENT_TYPES
        if f"tensor({TensorProto.DataType.Name(number).lower()})" in names
    ]


def inputs_for(schema):
    return [np.ones(1, dtypes_of(schema, x)[-1]) for x in schema.inputs]


def fits(op, opset, inputs, attributes, outputs=1):
    """Whether the signature takes the node. The sample values need not make sense."""
    try:
        nf.onnx.run_node(make_node(op, inputs, outputs, **attributes), inputs, opset_version=opset)
    except (ValueError, TypeError, IndexError, NotImplementedError) as error:
        return not str(error).startswith(f"{op}: at opset {opset}, ")
    return True


@pytest.mark.parametrize("op", [op for op in nf.onnx.operators() if defs.has(op)])
class TestSignaturesAreThoseOfTheSchemas:
    def test_attributes(self, op):
        ever = {k: v for _, x in schemas_of(op) if x for k, v in samples_of(x).items()}
        for opset, schema in schemas_of(op):
            if schema is None:
                assert not fits(op, opset, inputs_for(defs.get_schema(op)), {})
                continue
            inputs, now = inputs_for(schema), samples_of(schema)
            assert fits(op, opset, inputs, now), opset
            for name in ever.keys() - now.keys():
                assert not fits(op, opset, inputs, now | {name: ever[name]}), (opset, name)
            # A Constant needs one value of some kind, which is checked when it runs.
            for name in now if op != "Constant" else ():
                others = {k: v for k, v in now.items() if k != name}
                assert fits(op, opset, inputs, others) != schema.attributes[name].required

    def test_counts_of_inputs_and_outputs(self, op):
        for opset, schema in filter(all, schemas_of(op)):
            attributes, inputs = samples_of(schema, only_required=True), inputs_for(schema)
            for count in range(len(inputs) + 2):
                given = [*inputs, *(inputs[-1:] or [np.ones(1)])][:count]
                is_allowed = schema.min_input <= count <= schema.max_input
                assert fits(op, opset, given, attributes) == is_allowed, (opset, count)
            for count in range(7):
                is_allowed = schema.min_output <= count <= schema.max_output
                assert fits(op, opset, inputs, attributes, count) == is_allowed, (opset, count)

    def test_dtypes(self, op):
        for opset, schema in filter(all, schemas_of(op)):
            attributes = samples_of(schema, only_required=True)
            for parameter in {x.type_str: x for x in schema.inputs}.values():
                for dtype in map(helper.tensor_dtype_to_np_dtype, ELEMENT_TYPES):
                    inputs = [
                        np.ones(1, dtype) if x.type_str == parameter.type_str else usual
                        for x, usual in zip(schema.inputs, inputs_for(schema), strict=True)
                    ]
                    is_allowed = dtype in dtypes_of(schema, parameter)
                    assert fits(op, opset, inputs, attributes) == is_allowed, (opset, dtype)
