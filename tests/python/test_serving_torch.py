"""`torch.compile` and `torch.export` with dynamic shapes. torch gives the expected values."""

import pytest

import ndfold as nf

torch = pytest.importorskip("torch")
functional = torch.nn.functional


@pytest.fixture(autouse=True)
def _reset_torch():
    torch.manual_seed(0)
    torch.compiler.reset()


def test_compile_takes_a_dynamic_batch():
    softmax = torch.compile(
        lambda x: nf.torch.nn.functional.softmax(x, -1),
        dynamic=True,
        fullgraph=True,
        backend="eager",
    )
    for rows in range(2, 14):
        x = torch.randn(rows, 16)
        torch.testing.assert_close(softmax(x), x.softmax(-1))


def test_export_takes_a_dynamic_batch():
    class Model(torch.nn.Module):
        def forward(self, x):
            return nf.torch.nn.functional.softmax(x, -1)

    shapes = ({0: torch.export.Dim("batch")},)
    exported = torch.export.export(Model(), (torch.randn(4, 16),), dynamic_shapes=shapes).module()
    for rows in (1, 7):
        x = torch.randn(rows, 16)
        torch.testing.assert_close(exported(x), x.softmax(-1))


def test_a_training_step_is_compiled_once():
    weight, matrix = (torch.nn.Parameter(torch.randn(shape) / 3) for shape in (8, (8, 8)))

    def ours(x, target):
        h = nf.mean(nf.layer_norm(x, weight=weight), 1)
        h = nf.linear(h, matrix, weight)
        return nf.cross_entropy(h, target) + nf.cumsum(x).mean()

    def theirs(x, target):
        h = functional.layer_norm(x, (8,), weight).mean(1)
        h = functional.linear(h, matrix, weight)
        return functional.cross_entropy(h, target) + x.flatten().cumsum(0).mean()

    compiled = torch.compile(ours, dynamic=True, fullgraph=True, backend="aot_eager")
    for batch, length in ((3, 5), (4, 2), (8, 8)):
        x, target = torch.randn(batch, length, 8, requires_grad=True), torch.arange(batch)
        with torch.compiler.set_stance("default" if batch == 3 else "fail_on_recompile"):
            losses = compiled(x, target), theirs(x, target)
        torch.testing.assert_close(*((y, torch.autograd.grad(y, (x, weight))) for y in losses))


def test_a_shape_that_is_no_product_of_extents_is_compiled_again():
    def joined(x, y):
        z = nf.concatenate([x, y])
        return z + z.shape[0]

    compiled = torch.compile(joined, dynamic=True, fullgraph=True, backend="eager")
    for m, n in ((2, 3), (4, 3)):
        assert compiled(torch.zeros(m), torch.zeros(n)).tolist() == [m + n] * (m + n)
