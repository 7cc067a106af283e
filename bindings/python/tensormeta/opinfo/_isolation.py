"""Runs a sweep's calls in another process, which may crash or hang."""

from __future__ import annotations

import contextlib
import faulthandler
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from typing import Any


class Died(Exception):
    """The process ended, or was ended, in the middle of a call."""

    def __init__(self, check: str, detail: str, in_executor: bool) -> None:
        super().__init__(detail)
        self.check = check
        self.detail = detail
        self.in_executor = in_executor


class Worker:
    """Calls `serve` in a forked process, and forks another whenever that one is lost."""

    def __init__(self, serve: Callable[..., Any], timeout: float) -> None:
        self._serve = serve
        self._timeout = timeout
        # A fork has the executor as it stands, closures and all.
        self._context = multiprocessing.get_context("fork")
        self._in_executor = self._context.RawValue("b")
        self._process: Any = None
        self._connection: Any = None

    @contextlib.contextmanager
    def in_executor(self) -> Iterator[None]:
        self._in_executor.value = True
        try:
            yield
        finally:
            self._in_executor.value = False

    def call(self, *arguments: Any) -> Any:
        if self._process is None:
            self._start()
        self._in_executor.value = False
        try:
            self._connection.send(arguments)
            if not self._connection.poll(self._timeout):
                self.close()
                detail = f"no answer in {self._timeout:g} s"
                raise Died("timeout", detail, bool(self._in_executor.value))
            result, error = self._connection.recv()
        except (EOFError, ConnectionError):
            code = self.close()
            how = f"exited with code {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
            raise Died("crash", f"the process {how}", bool(self._in_executor.value)) from None
        if error is not None:
            raise error
        return result

    def close(self) -> int:
        """Ends the process, and gives its exit code."""
        process, self._process = self._process, None
        if process is None:
            return 0
        self._connection.close()
        process.join(0.2)
        process.kill()
        process.join()
        return int(process.exitcode)

    def _start(self) -> None:
        self._connection, theirs = self._context.Pipe()
        self._process = self._context.Process(target=self._loop, args=(theirs,))
        self._process.start()
        theirs.close()

    def _loop(self, connection: Any) -> None:
        import torch

        self._connection.close()
        faulthandler.disable()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                arguments = connection.recv()
                answer: tuple[Any, Exception | None]
                try:
                    answer = self._serve(*arguments), None
                except Exception as error:
                    answer = None, error
                connection.send(answer)
