"""Runs the checks in other processes, since eager crashes on some invalid calls."""

import contextlib
import faulthandler
import multiprocessing
import multiprocessing.connection
import signal
import traceback
import warnings

import torch

import tensormeta as tm

from .checks import Checker, Finding, Result

FORK = multiprocessing.get_context("fork")
SECONDS_FOR_A_CALL = 30
MAX_CRASHES = 20


class Watch:
    """What a worker is doing, in memory that outlives it."""

    def __init__(self):
        self._call = FORK.RawArray("c", 4096)
        self._in_eager = FORK.RawValue("b")
        self.skipped = set()

    @property
    def call(self):
        return self._call.value.decode()

    @property
    def in_eager(self):
        return bool(self._in_eager.value)

    def begin(self, case):
        """Whether to go on with this case."""
        self._call.value = f"{case} [{case.sample.variant}]".encode()[:4095]
        self._in_eager.value = False
        signal.alarm(SECONDS_FOR_A_CALL)
        return self.call not in self.skipped

    @contextlib.contextmanager
    def eager(self):
        self._in_eager.value = True
        yield
        self._in_eager.value = False


def serve(connection, watch, plan):
    warnings.simplefilter("ignore")
    faulthandler.disable()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    torch.set_num_threads(1)
    while job := connection.recv():
        name, watch.skipped = job
        try:
            result = Checker(tm.opinfo.get(name), plan, watch).run()
        except tm.MetaError as error:
            result = Result(name, [Finding("opinfo", str(error), name, [])])
        except Exception:
            result = Result(name, [Finding("harness", traceback.format_exc(), watch.call, [])])
        signal.alarm(0)
        connection.send(result)


class Worker:
    def __init__(self, plan):
        self.plan = plan
        self.watch = Watch()
        self.start()

    def start(self):
        self.connection, theirs = FORK.Pipe()
        self.process = FORK.Process(target=serve, args=(theirs, self.watch, self.plan), daemon=True)
        self.process.start()
        theirs.close()

    def submit(self, name):
        self.name, self.skipped, self.crashes = name, set(), []
        self.connection.send((name, self.skipped))

    def collect(self):
        """The result, or None if the worker died and has begun again without the fatal call."""
        try:
            result = self.connection.recv()
        except EOFError:
            self.process.join()
            call, in_eager = self.watch.call, self.watch.in_eager
            detail = (
                f"{'eager' if in_eager else 'tensormeta'} died with code {self.process.exitcode}"
            )
            hint = "; or eager corrupted memory on an earlier call that it should have rejected"
            self.crashes.append(Finding("crash", detail + hint, call, []))
            repeated = call in self.skipped
            self.skipped.add(call)
            self.start()
            if repeated or len(self.skipped) > MAX_CRASHES:
                return Result(self.name, self.crashes)
            self.connection.send((self.name, self.skipped))
            return None
        result.findings += self.crashes
        if (
            result.findings
        ):  # Eager may have overrun a buffer on a call that it should have rejected.
            self.stop()
            self.start()
        return result

    def stop(self):
        self.process.kill()
        self.process.join()


def check_ops(names, plan, jobs=1):
    """Yields the result of each op as it is finished."""
    waiting = list(reversed(names))
    workers = [Worker(plan) for _ in range(min(jobs, len(waiting)))]
    idle, busy = list(workers), []
    try:
        while waiting or busy:
            while waiting and idle:
                busy.append(idle.pop())
                busy[-1].submit(waiting.pop())
            ready = multiprocessing.connection.wait([worker.connection for worker in busy])
            for worker in [worker for worker in busy if worker.connection in ready]:
                if result := worker.collect():
                    busy.remove(worker)
                    idle.append(worker)
                    yield result
    finally:
        for worker in workers:
            worker.stop()
