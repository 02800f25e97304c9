"""Each layer of the engine includes only those below it, and Python's imports form no circle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = ROOT / "src"

# From the bottom up. Folders on one level do not know each other.
LEVELS = "core, exact, plan, statistics softmax, cpu cuda, ops, graph streams dialects"
LEVEL_OF = {name: level for level, names in enumerate(LEVELS.split(",")) for name in names.split()}


def test_includes_point_downward():
    for path in SOURCES.glob("*/**/*.*"):
        layer = path.relative_to(SOURCES).parts[0]
        included = set(re.findall(r'#include "(\w+)/', path.read_text("utf-8")))
        for other in included - {layer, "ndfold"}:
            assert LEVEL_OF[other] < LEVEL_OF[layer], f"{path} includes {other}"


def imported_by(path):
    """Also inside functions. A name that is imported from a package may be a module too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_private_modules_import_each_other():
    package = ROOT / "python"
    paths = [*package.glob("ndfold/_[a-z]*.py"), *package.glob("ndfold/_[a-z]*/[a-z]*.py")]
    modules = {".".join(path.relative_to(package).with_suffix("").parts): path for path in paths}
    imports = {name: modules.keys() & set(imported_by(path)) for name, path in modules.items()}
    assert "ndfold._interop.torch" in imports["ndfold._interop.torch_autograd"]
    TopologicalSorter(imports).prepare()  # Its error names a circle.


def test_nothing_relies_on_a_wide_long_double():
    """It is only a float64 on Apple's processors and with Microsoft's compiler."""
    uses = re.compile(
        r"\blong\s+double\b|\bdouble\s+long\b|__float(80|128)"
        r"|\b(\d+\.\d*([eE][-+]?\d+)?|\d+[eE][-+]?\d+|0x[\da-fA-F.]+p[-+]?\d+)[lL]\b"
        r"|\b(__builtin_)?(pow|exp|exp2|log|log2|log1p|sqrt|hypot|fma|ldexp)l\("
    )
    assert all(map(uses.search, ["long double x", "1.0L", "0x1p-3L", "powl(a, b)"]))
    for folder in (SOURCES, ROOT / "include", ROOT / "python" / "bindings"):
        for path in folder.glob("**/*.*"):
            assert not uses.search(path.read_text("utf-8")), path
