"""Checks a CUDA build without a GPU: inspect_build.py BUILD_FOLDER SITE_PACKAGES.

Python is started without its site folders, where an editable install would shadow the build.
"""

import re
import subprocess
import sys
from pathlib import Path

ARCHITECTURES = ("sm_80", "sm_90")
FAST_PASSES = ("reduce_along", "reduce_across")
LOADERS_AND_STAGES = ("PlainEquality", "GeneralEquality", "TopTwo", "Rest", "LossSpan", "LossSum")
OTHERS = ("merge_splits", "redo_unproven", "copy_elements", "class_losses", "whole_losses")
KERNELS = (*FAST_PASSES, *LOADERS_AND_STAGES, *OTHERS)


def stack_bytes(cuobjdump, module):
    """Of each kernel, by architecture. Spilled registers would be on the stack."""
    listing = subprocess.check_output([cuobjdump, "--dump-resource-usage", module], text=True)
    found = {architecture: {} for architecture in ARCHITECTURES}
    for section in listing.split("arch = ")[1:]:
        sizes = re.findall(r"Function (\S+):\s+REG:\d+ STACK:(\d+)", section)
        found[section.split()[0]] |= {name: int(size) for name, size in sizes}
    return found


def main(build, site_packages):
    sys.path[:0] = [str(build / "site"), site_packages]
    import ndfold as nf

    assert nf.cuda.is_built()
    assert nf.sum([1e30, 1.0, -1e30]) == 1

    (module,) = (build / "site" / "ndfold").glob("*.so")
    (cuobjdump,) = Path(site_packages).glob("nvidia/*/bin/cuobjdump")
    older, newer = stack_bytes(cuobjdump, module).values()
    assert older.keys() == newer.keys()
    for kind in KERNELS:
        assert any(kind in name for name in newer), f"there is no {kind} kernel"
    for kernels in (older, newer):
        spilling = [n for n, size in kernels.items() if size and any(k in n for k in FAST_PASSES)]
        assert not spilling, f"these kernels use the stack: {spilling}"
    print(f"{len(newer)} kernels for {' and '.join(ARCHITECTURES)}; no fast pass spills")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
