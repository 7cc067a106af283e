"""OpInfos, and finding them by name."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import tensormeta
from tensormeta import Function, UnsupportedError

from .._proxies.functions import FUNCTIONS
from . import _devices
from ._native import generator
from ._reference import eager_function, executor_function
from ._samples import ErrorInput, Sample

# By opinfo::Form::Kind.
_KINDS = ("main", "alias", "in-place")

# Relative and absolute. They allow for another order of summation, or a decomposition.
_TOLERANCES = {
    "float64": 1e-7,
    "complex128": 1e-7,
    "float32": 1e-4,
    "complex64": 1e-4,
    "float16": 1e-2,
    "complex32": 1e-2,
    "bfloat16": 5e-2,
}


class Facts(NamedTuple):
    name: str
    family: str
    path: str
    layer: str
    kind: int
    is_property: bool
    like: str
    tolerance: float
    elementwise: bool
    exact: bool


def dtype_name(dtype: object) -> str:
    """The bare name of a dtype of ours or torch's."""
    return str(dtype).rpartition(".")[2]


def builtin_type(error_type: type[Exception]) -> type[Exception]:
    """The most specific built-in exception that it derives from."""
    return next(base for base in error_type.__mro__ if base.__module__ == "builtins")


class OpInfo:
    """An op with the inputs that test it. Get one from `get` or `all`."""

    def __init__(self, form: Any, reference: Callable[..., Any] | None = None) -> None:
        self._form = form
        self._reference = reference
        self._facts = Facts(*form.facts())

    @property
    def name(self) -> str:
        """Such as "add", "nn.functional.softmax" or "prims.where". Of another form, its path."""
        return self._facts.name if self.kind == "main" else self.path

    @property
    def path(self) -> str:
        """As Python spells it: "torch.add", "Tensor.add_", "prims.where"."""
        return self._facts.path

    @property
    def layer(self) -> str:
        return self._facts.layer

    @property
    def family(self) -> str:
        return self._facts.family

    @property
    def kind(self) -> str:
        """One of "main", "alias" (methods and operators too) and "in-place"."""
        return _KINDS[self._facts.kind]

    @functools.cached_property
    def op(self) -> Callable[..., Any]:
        """tensormeta's op, which takes a sample's proxies."""
        # An op that takes graphs is called through a function that records them.
        wrapper = FUNCTIONS.get(self.path) if self.layer != "torch" else None
        op: Callable[..., Any] = wrapper or self._form.op()
        return op

    @functools.cached_property
    def torch_reference(self) -> Callable[..., Any]:
        """The op on real tensors: eager PyTorch, or for a prim or clang op, `Trace.run`."""
        if self._reference is not None:
            return self._reference
        if self.layer == "torch":
            return eager_function(self.path, self._facts.is_property)
        return executor_function(self.op)

    @functools.cached_property
    def dtypes(self) -> tuple[Any, ...]:
        """The dtypes that it has samples in, the most ordinary first."""
        return tuple(self._form.dtypes())

    def dtypes_on(self, device: object) -> tuple[Any, ...]:
        """The same for a device, such as "cuda". `dtypes` is the CPU's."""
        is_cpu = tensormeta.device(device).type == "cpu"
        return self.dtypes if is_cpu else _devices.dtypes_on(self._form, device)

    @functools.cached_property
    def forms(self) -> tuple[OpInfo, ...]:
        """Its aliases, methods and in-place forms, which share its samples."""
        others = map(OpInfo, self._form.others() if self.kind == "main" else ())
        # Of the names in `aten`, and of in-place functions, torch has only some.
        doubtful = {"alias": ("aten.",), "in-place": ("aten.", "torch.")}
        return tuple(form for form in others if not form.path.startswith(doubtful[form.kind]))

    def sample_inputs(
        self,
        dtype: object,
        device: object = "cpu",
        seed: int = 0,
        *,
        out: bool = False,
        stress: bool = False,
    ) -> list[Sample]:
        """Valid calls: the written ones, their variants, and random ones.

        With `out`, calls that pass `out=` follow them. With `stress`, so do calls with extreme
        values and long dimensions, which `compare` can judge and a fixed tolerance cannot.
        """
        form = self._form
        specs = form.valid_samples(dtype, checked_seed(seed))
        if out:
            written = [spec for spec in specs if spec.variant == "written"]
            specs += [o for spec in written for o in form.out_samples(spec) if form.is_valid(o)]
        if stress:
            specs += form.stress_samples(dtype, seed)
        if tensormeta.device(device).type != "cpu":
            specs = _devices.samples_on(form, dtype, device, seed, specs)
        return [Sample(spec) for spec in specs]

    def error_inputs(self) -> list[ErrorInput]:
        """Calls that the op rejects, written for each of its checks."""
        return self._error_inputs(self._form.errors()) if self.kind == "main" else []

    def near_misses(self, dtype: object, seed: int = 0) -> list[ErrorInput]:
        """Invalid calls, each made by changing one thing in a valid one."""
        return self._error_inputs(self._form.near_misses(dtype, checked_seed(seed)))

    def parse(self, call: str, dtype: object = "float32") -> list[Sample]:
        """Samples of your own, in the notation that samples print in: `"[4,5], dim=0|1"`."""
        return [Sample(spec) for spec in self._form.parse(call, dtype)]

    def tolerance(self, dtype: object) -> float:
        """A relative and absolute tolerance for results of this dtype, on ordinary samples."""
        return _TOLERANCES.get(dtype_name(dtype), 0.0) * self._facts.tolerance

    def _error_inputs(self, rows: Iterable[tuple[Any, type[Exception], str]]) -> list[ErrorInput]:
        inputs = []
        for spec, error_type, match in rows:
            # An op written in Python may raise the built-in type itself.
            plain = self.layer == "custom" and not issubclass(error_type, UnsupportedError)
            inputs.append(
                ErrorInput(Sample(spec), builtin_type(error_type) if plain else error_type, match)
            )
        return inputs

    def __repr__(self) -> str:
        return f"OpInfo({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return get, (self.name,)


def checked_seed(seed: int) -> int:
    if not isinstance(seed, int) or not 0 <= seed < 2**64:
        raise ValueError(f"a seed is an integer from 0 to 2**64 - 1, not {seed!r}")
    return seed


_defined: dict[str, OpInfo] = {}


@functools.cache
def _families() -> dict[str, str]:
    return dict(generator.names())


@functools.cache
def _main(name: str) -> OpInfo:
    return OpInfo(generator.Form(name))


@functools.cache
def _by_path() -> dict[str, OpInfo]:
    forms = {form.path: form for info in all() for form in info.forms}
    return forms | {info.path: info for info in all()}


def all() -> list[OpInfo]:
    """The OpInfo of every prim, clang op and torch op, by name."""
    return [_main(name) for name in _families()]


def get(name: str) -> OpInfo:
    """The OpInfo of "add", "linalg.norm", "getitem" or "prims.where", or a form such as "add_"."""
    if name in _families():
        return _main(name)
    if name in _defined:
        return _defined[name]
    for path in (name, f"torch.{name}", f"Tensor.{name}"):
        if path in _by_path():
            return _by_path()[path]
    close = difflib.get_close_matches(str(name), _families())
    hint = f"; the closest are {', '.join(close)}" if close else ""
    raise KeyError(f"no OpInfo is named {name!r}{hint}")


def define(
    op: Any,
    samples: Sequence[str],
    *,
    edges: Sequence[str] = (),
    errors: Sequence[tuple[type[Exception], str, str]] = (),
    reference: Callable[..., Any] | None = None,
    tolerance: float = 1.0,
) -> OpInfo:
    """An OpInfo for an op from `tensormeta.define_op`. `get` then finds it by the op's path.

    Args:
        samples: Valid calls, in the notation that `OpInfo.parse` reads.
        edges: Calls that are used if the op accepts them.
        errors: For each error input: its exception, the call, and a part of the message.
        reference: The op on real tensors. By default, its trace is run.
        tolerance: Multiplies the tolerance of each dtype.
    """
    if not isinstance(op, Function):
        raise TypeError(f"op must be what tensormeta.define_op returned, not {op!r}")
    info = OpInfo(generator.define(op, samples, edges, errors, tolerance), reference)
    if info.layer != "custom":
        raise ValueError(f"{op.path} is built in: use get, and OpInfo.parse for more samples")
    if not info.dtypes:
        raise ValueError(f"{op.path} accepts none of these samples: {list(samples)}")
    info.op = op
    _defined[info.name] = info
    return info


def select(ops: Iterable[str | OpInfo] | None, forms: bool) -> list[OpInfo]:
    """The OpInfos that an `ops` argument stands for: by default, those of the torch layer."""
    if ops is None:
        infos = [info for info in all() if info.layer == "torch"]
    else:
        names = [ops] if isinstance(ops, str) else ops
        infos = [op if isinstance(op, OpInfo) else get(op) for op in names]
    return [each for info in infos for each in (info, *(info.forms if forms else ()))]


def select_dtypes(
    dtypes: Iterable[object] | None, device: object = "cpu"
) -> Callable[[OpInfo], list[Any]]:
    """Gives those of an op's dtypes that a `dtypes` argument asks for: by default, the common.

    On CUDA it leaves out those that only the CPU has.
    """
    if dtypes is None:
        dtypes = generator.common_dtypes()
    elif isinstance(dtypes, str) or not isinstance(dtypes, Iterable):
        dtypes = [dtypes]
    wanted = {dtype_name(generator.dtype(dtype)) for dtype in dtypes}
    on_cuda = str(device).startswith("cuda")

    def dtypes_of(info: OpInfo) -> list[Any]:
        there = info.dtypes_on(device) if on_cuda else info.dtypes
        return [dtype for dtype in info.dtypes if dtype_name(dtype) in wanted and dtype in there]

    return dtypes_of
