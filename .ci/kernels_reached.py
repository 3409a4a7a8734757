"""Fail unless every kernel was compiled into the given Numba cache folder, which began empty."""

import re
import sys
from pathlib import Path

KERNEL = re.compile(r"^@kernel\b.*\ndef (\w+)", re.MULTILINE)

kernels = {
    f"{path.stem}.{name}"
    for path in Path("src").rglob("*.py")
    for name in KERNEL.findall(path.read_text("utf-8"))
}
compiled = {index.name.split("-")[0] for index in Path(sys.argv[1]).rglob("*.nbi")}
if not kernels or not kernels <= compiled:
    sys.exit(f"Kernels that these tests do not reach: {sorted(kernels - compiled)}")
print(f"The tests reach all {len(kernels)} kernels.")
