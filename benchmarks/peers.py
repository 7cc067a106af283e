"""Times tensormeta beside the meta device, FakeTensor and, if installed, JAX and Thunder.

    python benchmarks/peers.py [--chart FILE.svg]

Each call cycles through shapes, so that no cache has the answer. Times are the thread's CPU time.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib.util
import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental import symbolic_shapes

import tensormeta as tm

Times = dict[str, float]
Shapes = Callable[[int], list[tuple[int, ...]]]

# The operands' shapes for a length n, and the call given `torch` or `tm.torch`.
CALLS: dict[str, tuple[Shapes, Callable[..., Any]]] = {
    "add": (lambda n: [(4, n, 768), (768,)], lambda t, x, y: t.add(x, y)),
    "tanh": (lambda n: [(4, n, 768)], lambda t, x: t.tanh(x)),
    "mean": (lambda n: [(4, n, 768)], lambda t, x: t.mean(x, 1)),
    "reshape": (lambda n: [(4, n, 768)], lambda t, x: t.reshape(x, (4, -1, 12, 64))),
    "subscript": (lambda n: [(4, n, 768)], lambda t, x: x[:, 1:, 0]),
    "concatenate": (lambda n: [(4, n, 768)] * 2, lambda t, x, y: t.concatenate((x, y), 1)),
    "matmul": (lambda n: [(4, 12, n, 64), (4, 12, 64, n)], lambda t, x, y: t.matmul(x, y)),
    "softmax": (lambda n: [(4, 12, n, n)], lambda t, x: t.softmax(x, -1)),
}
_lengths = itertools.count(2)


def seconds_each(call: Callable[..., Any], operands: Callable[[], list[Iterable[Any]]]) -> float:
    best, runs, begun = math.inf, 0, time.thread_time()
    while runs < 4 or time.thread_time() - begun < 1:  # A shared core has slow spells.
        runs += 1
        batch = operands()
        start = time.thread_time()
        for args in batch:
            call(*args)
        best = min(best, (time.thread_time() - start) / len(batch))
    return best


@functools.cache
def import_thunder() -> Any:
    """Thunder 0.2.6 lists the methods of named tensors, which torch 2.13 has removed."""
    removed = ("align_as", "align_to", "has_names", "refine_names", "rename")
    stand_ins = {name: mock.Mock(__name__=name) for name in removed}
    with mock.patch.multiple(torch.Tensor, create=True, **stand_ins):
        import thunder

    thunder.torch.concatenate = thunder.torch.cat
    return thunder


def time_call(name: str) -> Times:
    shapes, call = CALLS[name]

    def timed(run: Callable[..., Any], first: Any, make: Callable[..., Any], count: int) -> float:
        def operands() -> list[Iterable[Any]]:
            return [(first, *map(make, shapes(next(_lengths)))) for _ in range(count)]

        return seconds_each(run, operands)

    times = {"tensormeta": timed(call, tm.torch, tm.TensorProxy, 2000)}
    times["meta device"] = timed(call, torch, lambda s: torch.empty(s, device="meta"), 200)
    with FakeTensorMode():
        times["FakeTensor"] = timed(call, torch, torch.empty, 100)
    if importlib.util.find_spec("jax"):
        import jax

        space = jax.nn if name == "softmax" else jax.numpy
        times["jax.eval_shape"] = timed(
            jax.eval_shape,
            lambda *args: call(space, *args),
            lambda s: jax.ShapeDtypeStruct(s, "float32"),
            20,
        )
    if importlib.util.find_spec("thunder"):
        thunder = import_thunder()
        cpu, float32 = thunder.devices.cpu, thunder.dtypes.float32
        with thunder.core.trace.detached_trace():
            times["Thunder"] = timed(
                call,
                thunder.torch,
                lambda s: thunder.TensorProxy(shape=s, device=cpu, dtype=float32),
                100,
            )
    return times


def llama(scope: contextlib.AbstractContextManager[Any]) -> torch.nn.Module:
    config = transformers.LlamaConfig(
        vocab_size=128256, intermediate_size=14336, num_key_value_heads=8
    )
    with scope:
        return transformers.LlamaForCausalLM(config).eval().requires_grad_(False)


def forward(model: torch.nn.Module, ids: torch.Tensor) -> Any:
    batch, length = ids.shape
    return model(ids, attention_mask=ids.new_ones(batch, 1, length, length, dtype=torch.bool))


def time_models() -> dict[str, Times]:
    mode = FakeTensorMode()
    on_meta, faked = llama(torch.device("meta")), llama(mode)

    def timed(run: Callable[..., Any], device: str = "meta") -> float:
        def ids() -> list[Iterable[Any]]:
            return [[torch.zeros(4, 2 + next(_lengths) % 2000, dtype=torch.int64, device=device)]]

        return seconds_each(run, ids)

    def ours_symbolic(ids: torch.Tensor) -> None:
        shape = [tm.Dim(name, example=n) for name, n in zip("bs", ids.shape, strict=True)]
        tm.trace(forward, on_meta, tm.TensorProxy(shape, "int64", "meta"))

    def fake_symbolic(ids: torch.Tensor) -> None:
        dynamic = FakeTensorMode(shape_env=symbolic_shapes.ShapeEnv(), allow_non_fake_inputs=True)
        context = symbolic_shapes.StatelessSymbolicContext([symbolic_shapes.DimDynamic.DYNAMIC] * 2)
        ids = dynamic.from_tensor(ids, symbolic_context=context)
        with dynamic:
            forward(on_meta, ids)

    static = {
        "tensormeta": timed(lambda ids: tm.trace(forward, on_meta, ids)),
        "meta device": timed(lambda ids: forward(on_meta, ids)),
    }
    with mode:
        static["FakeTensor"] = timed(lambda ids: forward(faked, ids), "cpu")
    symbolic = {"tensormeta": timed(ours_symbolic), "FakeTensor": timed(fake_symbolic)}
    return {"Llama 8B": static, "Llama 8B, symbolic": symbolic}


def spelled(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} µs"


def chart(groups: dict[str, Times]) -> str:
    """Bars of how many times as long as tensormeta each engine takes, on a logarithmic scale."""
    rows = []
    y = 10
    for title, times in groups.items():
        rows.append(f'<text x="10" y="{y + 14}" font-weight="bold">{title}</text>')
        y += 24
        for engine, seconds in times.items():
            ratio = seconds / times["tensormeta"]
            width = 4 + 100 * max(math.log10(ratio), 0)
            colour = "#d9622b" if engine == "tensormeta" else "#8a97a8"
            rows += [
                f'<text x="120" y="{y + 12}" text-anchor="end">{engine}</text>',
                f'<rect x="128" y="{y}" width="{width:.0f}" height="15" fill="{colour}"/>',
                f'<text x="{134 + width:.0f}" y="{y + 12}">{spelled(seconds)}, {ratio:.0f}x</text>',
            ]
            y += 20
        y += 10
    rows.append(f'<text x="10" y="{y + 10}" fill="#666">Time taken, on a logarithmic scale</text>')
    size = f'width="640" height="{y + 24}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *rows, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, help="where to draw the results")
    options = parser.parse_args()

    calls = {name: time_call(name) for name in CALLS}
    engines = calls["add"]
    mean = {e: statistics.geometric_mean(times[e] for times in calls.values()) for e in engines}
    groups = {"One call, geometric mean": mean, **time_models()}
    for title, times in {**calls, **groups}.items():
        print(f"{title:26}", *(f"{e} {spelled(s):>11}  " for e, s in times.items()))
    if options.chart:
        options.chart.write_text(chart(groups), encoding="utf-8")


if __name__ == "__main__":
    main()
