"""Measures the import, long traces, and many traces. Linux only.

python benchmarks/scaling.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path

import tensormeta as tm

TIME_IMPORT = (
    "import time; t = time.perf_counter(); import tensormeta; print(time.perf_counter() - t)"
)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def chain(x: tm.TensorProxy, length: int) -> tm.TensorProxy:
    for _ in range(length):
        x = tm.torch.sin(x)
    return x


def serve(request: int) -> None:
    """A trace whose declarations, and sizes from data, no earlier one had."""

    def select(x: tm.TensorProxy) -> tm.TensorProxy:
        with tm.data_dependent_shapes():
            return tm.torch.nonzero(x[1:].flatten()[::2])[1:]

    batch = tm.Dim(f"batch{request}", min=2, max=request + 9, example=request + 2)
    tm.trace(select, tm.TensorProxy((batch, 768)))


def main() -> None:
    imports = [
        float(subprocess.check_output([sys.executable, "-c", TIME_IMPORT])) for _ in range(5)
    ]
    print(f"import tensormeta: {min(imports) * 1e3:.1f} ms")

    x = tm.TensorProxy((tm.Dim("batch"), 128, 768))
    for count in (1_000, 10_000):
        for _ in range(count):
            tm.trace(chain, x, 100)
        print(f"after {count} more traces made and dropped: {resident_bytes() / 2**20:.1f} MiB")

    served = 0
    for count in (10_000, 100_000):
        for request in range(served, served + count):
            serve(request)
        served += count
        print(f"after {count} more traces with new Dims: {resident_bytes() / 2**20:.1f} MiB")

    # Each call records a prim, and the clang and torch nodes above it.
    kept = []
    for length in (100_000, 1_000_000):
        before, start = resident_bytes(), time.perf_counter()
        kept.append(tm.trace(chain, x, length))
        seconds, used = time.perf_counter() - start, resident_bytes() - before
        print(
            f"{length:8} calls: {seconds / length * 1e9:.0f} ns and {used / length:.0f} bytes each"
        )


if __name__ == "__main__":
    main()
