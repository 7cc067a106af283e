"""What an asynchronous call returns, and the order of sends and receives."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from ..._proxies.values import leaves
from .groups import Group, fill
from .stand_ins import AtEnd, per_trace, refuse_run


class Work(dist.Work):
    """A call is recorded where it starts, so only a transfer has anything left to do."""

    def __init__(self, results: Any = (), finish: Callable[[Work], None] | None = None) -> None:
        super().__init__()
        self._results, self._finish = leaves(results), finish

    def wait(self, timeout: Any = None) -> bool:
        if finish := self._finish:
            self._finish = None
            finish(self)
        return True

    def is_completed(self) -> bool:
        return self.wait()

    is_success = is_completed

    def synchronize(self) -> None:
        self.wait()

    block_current_stream = synchronize

    def result(self) -> list[Any]:
        self.wait()
        return self._results

    def get_future(self) -> Any:
        future: Any = torch.futures.Future()
        future.set_result(self.result())
        return future


class Transfers:
    """A receive is recorded where the program waits for it, and the sends' end after the last.

    So a run blocks nowhere that the program would not.
    """

    def __init__(self) -> None:
        self._sends: list[Work] = []
        # Each with its group, peer and tag, and its target, in the order in which they began.
        self._receives: list[tuple[Work, tuple[Group, int, int], Any]] = []
        self._sending_in: dict[Group, None] = {}
        # Those since the last batch started, each with whether it is a send.
        self._batch: list[tuple[Work, bool]] = []
        per_trace(AtEnd).append(self._check_finished)

    def send(self, group: Group, tensor: Any, peer: int, tag: int) -> Work:
        group.call("send", tensor, peer, tag)
        self._sending_in[group] = None
        self._sends.append(Work(tensor, self._finish))
        self._batch.append((self._sends[-1], True))
        return self._sends[-1]

    def receive(self, group: Group, target: Any, peer: int, tag: int) -> Work:
        work = Work(target, self._finish)
        self._receives.append((work, (group, peer, tag), target))
        self._batch.append((work, False))
        return work

    def start_batch(self) -> None:
        self._batch = []

    def end_batch(self, device: torch.device) -> Work:
        batch, self._batch = self._batch, []
        if device.type != "cpu" and len({is_send for _, is_send in batch}) > 1:
            refuse_run(
                "its batch_isend_irecv both sends and receives on an accelerator, where a run, "
                "which makes one transfer at a time, could hang: use all_to_all_single"
            )

        def finish(whole: Work) -> None:
            for work, _ in batch:
                work.wait()

        return Work((), finish)

    def _finish(self, work: Work) -> None:
        self._sends = [other for other in self._sends if other is not work]
        channel = next((c for other, c, _ in self._receives if other is work), None)
        while any(other is work for other, *_ in self._receives):
            first = next(i for i, (_, c, _) in enumerate(self._receives) if c == channel)
            _, (group, peer, tag), target = self._receives.pop(first)
            kind = tuple(target.shape), target.dtype, target.device
            fill(target, group.call("receive", *kind, peer, tag))
        if not self._sends and not self._receives:
            for group in self._sending_in:
                group.call("wait_for_sends")
            self._sending_in.clear()

    def _check_finished(self) -> None:
        if self._sends or self._receives:
            refuse_run("it starts an isend or an irecv that it does not wait for: call wait()")
