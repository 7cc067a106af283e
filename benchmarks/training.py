"""Times the forward and backward pass of an 8B Llama, beside the meta device and FakeTensor.

    python benchmarks/training.py [--aot]

With --aot it times AOTAutograd too, which takes minutes. Times are the thread's CPU time.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch._subclasses.fake_tensor import FakeTensorMode

import tensormeta as tm

BATCH, LENGTH = 2, 512


def llama(place: contextlib.AbstractContextManager[Any]) -> Any:
    sizes = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32}
    config = transformers.LlamaConfig.from_dict(
        {**sizes, "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256}
    )
    with place:
        return transformers.AutoModelForCausalLM.from_config(config).train()  # type: ignore[no-untyped-call]


def loss_of(model: Any, ids: Any) -> Any:
    mask = ids.new_ones(BATCH, 1, LENGTH, LENGTH, dtype=torch.bool)
    return model(ids, attention_mask=mask, labels=ids, use_cache=False).loss


def gradients(model: Any, ids: Any) -> Any:
    return torch.autograd.grad(loss_of(model, ids), list(model.parameters()))


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.thread_time()
        call()
        times.append(time.thread_time() - start)
    return min(times)


def by_aot_autograd(model: Any, ids: Any) -> Any:
    from torch._functorch.aot_autograd import aot_export_module

    class Loss(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any) -> tuple[Any]:
            return (loss_of(self.model, ids),)

    return aot_export_module(Loss(), (ids,), trace_joint=True, output_loss_index=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aot", action="store_true")
    options = parser.parse_args()
    model = llama(torch.device("meta"))
    ids = torch.zeros(BATCH, LENGTH, dtype=torch.int64, device="meta")
    step, forward = functools.partial(gradients, model), functools.partial(loss_of, model)
    ours = seconds(lambda: tm.trace(step, ids), 10)
    times = {
        "tensormeta, torch.autograd.grad": ours,
        "tensormeta, differentiate()": seconds(lambda: tm.trace(forward, ids).differentiate(), 10),
        "meta device": seconds(lambda: step(ids)),
    }
    faked = llama(mode := FakeTensorMode())
    with mode:
        fake_ids = torch.zeros(BATCH, LENGTH, dtype=torch.int64)
        times["FakeTensor"] = seconds(lambda: gradients(faked, fake_ids))
    if options.aot:
        times["AOTAutograd"] = seconds(lambda: by_aot_autograd(faked, fake_ids), 1)
    for name, taken in times.items():
        print(f"{name:32} {taken * 1e3:9.1f} ms {taken / ours:7.1f} x")


if __name__ == "__main__":
    main()
