"""Times Trace.run beside eager on a tiny Llama, where the time is all overhead, and the exports.

python benchmarks/running.py
"""

from __future__ import annotations

import functools
import time
from collections.abc import Callable

import torch
import transformers

import tensormeta as tm


def best_of_each(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.thread_time()
            call()
            times[name].append(time.thread_time() - start)
    return {name: min(seconds) for name, seconds in times.items()}


@torch.no_grad()
def main() -> None:
    torch.set_num_threads(1)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4}
    config = transformers.LlamaConfig.from_dict(
        {**sizes, "vocab_size": 128, "num_hidden_layers": 32, "use_cache": False}
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()  # type: ignore[no-untyped-call]
    ids = torch.randint(128, (2, 5))
    shape = tm.Dim("batch", example=2), tm.Dim("seq", example=5)
    trace = tm.trace(model, ids)
    runs = {
        "eager": model,
        "run": trace.run,
        "run, symbolic sizes": tm.trace(model, tm.TensorProxy(shape, "int64")).run,
        "run, lowered to prims": trace.lower("prims").run,
    }
    times = best_of_each({name: functools.partial(run, ids) for name, run in runs.items()}, 50)
    for name, seconds in times.items():
        print(f"{name:22}{seconds * 1e3:8.1f} ms {times['eager'] / seconds:6.2f}x eager's speed")

    exports = {
        "trace": lambda: tm.trace(model, ids),
        "to_fx": trace.to_fx,
        "to_json": trace.to_json,
    }
    for name, seconds in best_of_each(exports, 10).items():
        print(f"{name:22}{seconds * 1e3:8.1f} ms")


if __name__ == "__main__":
    main()
