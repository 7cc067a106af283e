"""A job of two gloo processes on the loopback interface, which all the tests share."""

import atexit
import contextlib
import datetime
import functools
import inspect
import multiprocessing
import os
import runpy
import tempfile
import traceback
import warnings

import pytest
import torch
import torch.distributed as dist
from torch.testing._internal.distributed.fake_pg import FakeStore

from tensormeta import _core

# In seconds: for one test, with the start of the processes, and for one collective.
TEST_LIMIT, COLLECTIVE_LIMIT = 240, 60


def _serve(rank, store, connection):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    _core.verify_every_trace(True)
    limit = datetime.timedelta(seconds=COLLECTIVE_LIMIT)
    store = dist.FileStore(store, 2)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=2, timeout=limit)
    load = functools.cache(runpy.run_path)
    while True:
        file, name, arguments = connection.recv()
        try:
            torch.manual_seed(rank)
            load(file)[name].body(rank, **arguments)
            connection.send(None)
        except BaseException:
            connection.send(f"on rank {rank}:\n{traceback.format_exc()}")


class _Job:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._processes, self._connections = [], []
        context = multiprocessing.get_context("spawn")
        for rank in range(2):
            ours, theirs = context.Pipe()
            arguments = rank, os.path.join(self._folder.name, "store"), theirs
            self._processes.append(context.Process(target=_serve, args=arguments, daemon=True))
            self._processes[-1].start()
            self._connections.append(ours)
            theirs.close()
        atexit.register(self.end)

    def call(self, *request):
        """The first failure, or None."""
        waiting = list(self._connections)
        for connection in waiting:
            connection.send(request)
        while waiting:
            ready = multiprocessing.connection.wait(waiting, TEST_LIMIT)
            if not ready:
                return f"no answer in {TEST_LIMIT} seconds"
            waiting.remove(ready[0])
            try:
                if failure := ready[0].recv():
                    return failure
            except EOFError:
                return "a process has died"
        return None

    def end(self):
        for process in self._processes:
            process.kill()
            process.join()
        self._folder.cleanup()


_job = functools.cache(_Job)


def on_two_ranks(body):
    """Makes a test of a function that takes its rank, and then parameters that can be pickled."""

    def test(**arguments):
        if failure := _job().call(body.__code__.co_filename, body.__name__, arguments):
            _job().end()  # The other rank may be waiting in a collective.
            _job.cache_clear()
            pytest.fail(failure, pytrace=False)

    test.body = body
    test.__signature__ = inspect.Signature(list(inspect.signature(body).parameters.values())[1:])
    return test


@contextlib.contextmanager
def fake_job(rank, size):
    """This process as one rank, with no others."""
    dist.init_process_group("fake", store=FakeStore(), rank=rank, world_size=size)
    try:
        yield
    finally:
        dist.destroy_process_group()
