"""Times `cat` of many tensors that each have a symbolic length of their own.

    python benchmarks/cat_symbolic.py [--fake]

The time should grow as the number of tensors does. --fake also times FakeTensor.
"""

from __future__ import annotations

import argparse
import itertools
import time
from collections.abc import Callable

import tensormeta as tm

COUNTS = (100, 1000)
_rounds = itertools.count()


def time_ours(count: int) -> float:
    # New names in each round, so that no cache has seen the sum.
    prefix = f"n{next(_rounds)}_"
    parts = [tm.TensorProxy((tm.Dim(f"{prefix}{i}"), 8)) for i in range(count)]
    start = time.perf_counter()
    tm.trace(tm.torch.cat, parts)
    return time.perf_counter() - start


def time_fake(count: int) -> float:
    import torch
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental import symbolic_shapes as shapes

    mode = FakeTensorMode(shape_env=shapes.ShapeEnv())
    context = shapes.StatelessSymbolicContext(
        dynamic_sizes=[shapes.DimDynamic.DYNAMIC, shapes.DimDynamic.STATIC]
    )
    parts = [
        mode.from_tensor(torch.empty(i + 2, 8, device="meta"), symbolic_context=context)
        for i in range(count)
    ]
    start = time.perf_counter()
    with mode:
        torch.cat(parts)
    return time.perf_counter() - start


def report(name: str, timer: Callable[[int], float], repeats: int) -> None:
    few, many = (min(timer(count) for _ in range(repeats)) for count in COUNTS)
    print(
        f"{name:10}  {COUNTS[0]} tensors {few * 1e3:8.2f} ms"
        f"  {COUNTS[1]} tensors {many * 1e3:8.2f} ms  growth {many / few:.1f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fake", action="store_true", help="also time FakeTensor")
    options = parser.parse_args()
    report("tensormeta", time_ours, repeats=7)
    if options.fake:
        report("FakeTensor", time_fake, repeats=1)


if __name__ == "__main__":
    main()
