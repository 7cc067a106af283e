"""Every op, with each argument of a valid call replaced by garbage, returns or raises our error."""

import itertools

import pytest

import tensormeta as tm


class Refuses(Exception):
    pass


class BadIndex:
    def __index__(self):
        raise Refuses


def containing_itself():
    items = [1]
    items.append(items)
    return items


GARBAGE = (
    *(None, 2**70, -(2**70), 2**63 - 1, -(2**63), 2**40, -1, 0, float("nan"), float("inf"), 1j),
    *("", "\0\udc80", b"bytes", object(), BadIndex(), containing_itself(), {}, ...),
    *([], [None], [2**63 - 1] * 3, [-(2**63)] * 2, [2**40] * 2, [0] * 100),
    *(tm.TensorProxy(()), tm.TensorProxy((0,), "bool"), tm.TensorProxy((1,) * 64)),
)
PARTS = 4


def spoiled(sample):
    for garbage in GARBAGE:
        for i in range(len(sample.args)):
            yield (*sample.args[:i], garbage, *sample.args[i + 1 :]), sample.kwargs
        for name in sample.kwargs:
            yield sample.args, {**sample.kwargs, name: garbage}


@pytest.mark.parametrize("part", range(PARTS))
def test_garbage_is_refused_or_answered(part):
    refused = 0
    for info in list(tm.opinfo.all())[part::PARTS]:
        dtype = "float32" if tm.float32 in info.dtypes else next(iter(info.dtypes))
        samples = list(itertools.islice(info.sample_inputs(dtype), 12))
        fullest = max(samples, key=lambda s: len(s.args) + len(s.kwargs), default=None)
        for args, kwargs in spoiled(fullest) if fullest else ():
            try:
                info.op(*args, **kwargs)
            except (tm.MetaError, Refuses, UnicodeEncodeError):
                refused += 1
            except Exception as error:
                raise AssertionError(f"{info.name}(*{args}, **{kwargs})") from error
    assert refused > 1000
