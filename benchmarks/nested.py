"""Times tracing with nested tensors of more and more components.

    python benchmarks/nested.py

The time for each component should stay the same.
"""

from __future__ import annotations

import time
from typing import Any

import tensormeta as tm


def program(parts: list[tm.TensorProxy], weight: tm.TensorProxy) -> Any:
    nested = tm.torch.nested.as_nested_tensor(parts).view(-1, 10)
    hidden = tm.torch.nn.functional.linear(nested.relu(), weight).softmax(2)
    return hidden.mean(2), hidden @ hidden.mT


def main() -> None:
    weight = tm.TensorProxy((16, 8))
    for count in (1_000, 10_000, 100_000):
        parts = [tm.TensorProxy((1 + i % 7, 8)) for i in range(count)]
        start = time.perf_counter()
        tm.trace(program, parts, weight)
        seconds = time.perf_counter() - start
        print(f"{count:7} components {seconds * 1e3:8.1f} ms {seconds / count * 1e6:6.1f} us each")


if __name__ == "__main__":
    main()
