"""The value that a symbol from data has on the example inputs of a trace in progress."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .._core import Names, Recording, TensorProxy
from .._errors import UnsupportedError
from ._program import Program
from ._state import State


def _slice(symbol: Any, inputs: Sequence[tuple[str, Any]]) -> Recording | None:
    return Recording("example", inputs, (), (symbol,)).slice_for(symbol)


def compute_example(symbol: Any, known: Sequence[tuple[Any, Any]]) -> Any:
    """Runs just the nodes that `symbol` depends on. None if they read a tensor without data."""
    recording = _slice(symbol, ())
    if recording is None:
        return None
    read = {proxy.value_id for proxy in Names(recording).unlisted()}
    known = [
        (declared, real)
        for declared, real in known
        if not isinstance(declared, TensorProxy) or declared.value_id in read
    ]
    recording = _slice(symbol, [("an example input", declared) for declared, _ in known])
    assert recording is not None
    state = State()
    for declared, real in known:
        if not isinstance(declared, TensorProxy):
            state.symbols.solve(declared, real)
    for size, example in recording.input_symbols():
        if example is not None:
            state.symbols.solve(size, example)

    values = [real for _, real in known]
    gpus = {t.device.index for t in values if isinstance(t, torch.Tensor) and t.is_cuda}
    try:
        program = Program(recording, guarded=False)
        with torch.no_grad(), torch.random.fork_rng(devices=sorted(gpus)):
            return program.run(program.protect(values), state)[0]
    except UnsupportedError:
        return None
