"""What users stored with a release still opens, and what they included still exists.

Each folder here was written by the release that it is named after, and never changes.
"""

import base64
import json
import pickle
import re
from pathlib import Path

import pytest

import tensormeta as tm
from tensormeta import _core, _namespace

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def stored(name):
    files = sorted(HERE.glob(f"*/{name}.json"))
    assert files
    return [item for file in files for item in json.loads(file.read_text()).items()]


def raised(function, *args):
    with pytest.raises(tm.MetaError) as error:
        function(*args)
    return error.value


def description(value):
    if isinstance(value, tm.TensorProxy):
        return repr(value), str(value.stride()), value.requires_grad, value.is_conj()
    if isinstance(value, tm.Dim):
        return repr(value), value.min, value.max, value.example
    # A message's wording may change.
    return type(value) if isinstance(value, Exception) else repr(value)


@pytest.mark.parametrize(("source", "text"), stored("pickles"), ids=lambda text: text[:40])
def test_a_pickle_opens(source, text):
    assert description(pickle.loads(base64.b64decode(text))) == description(eval(source))


def test_an_overloads_position_finds_the_same_op():
    for path, overloads in stored("overloads"):
        for position, params in enumerate(overloads):
            if params is not None:
                op = _namespace.find(path, position)
                assert op.params[: len(params.split())] == tuple(params.split()), (path, position)


def test_every_op_pickles_by_name():
    for path in _core.function_paths():
        for op in _core.function(path).overloads:
            assert pickle.loads(pickle.dumps(op)) is op, "two overloads have one name"


def test_an_unknown_overload_is_named():
    with pytest.raises(tm.UnsupportedError, match=r"torch\.add has no overload named 'future'"):
        _namespace.find("torch.add", "future")


def test_the_installed_headers_are_the_released_and_the_documented_ones():
    released = set((ROOT / "cmake/public_headers.txt").read_text().split())
    installed = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("*/include/**/*.h")}
    assert released - installed == set()
    named = set(re.findall(r"(\w+\.h)\b", (ROOT / "docs/cpp.md").read_text()))
    unnamed = {header for header in installed - released if Path(header).name not in named}
    assert not unnamed, "name it in docs/cpp.md, or move it to its layer's internal/"
