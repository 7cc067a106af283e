"""What connects a trace's flat inputs and outputs with the Python function it came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from .._errors import GuardError, UnsupportedError
from . import objects
from .structure import Structure, build, leaf_names, match, mutable_parts

if TYPE_CHECKING:
    from .._core import TensorProxy

# Collects Boundary.lost_backwards for the trace that is being recorded.
lost_backwards: ContextVar[list[str]] = ContextVar("lost_backwards")


class Weight(NamedTuple):
    """A real tensor that the function reached by itself: a parameter, a buffer or a constant."""

    name: str
    proxy: TensorProxy
    tensor: Any
    # Whether the function made it, in a way that tracing cannot see, such as torch.FloatTensor().
    is_temporary: bool

    def for_run(self) -> Any:
        return self.tensor.clone() if self.is_temporary else self.tensor


class Argument(NamedTuple):
    # The position, or the keyword.
    key: int | str
    name: str
    structure: Structure


class Change(NamedTuple):
    """What the function left in a list, dict or object among its arguments, such as a cache."""

    # Among the mutable objects of all arguments.
    position: int
    keys: objects.Keys
    parts: tuple[Structure, ...]


def mutable_objects(arguments: Sequence[Argument], values: Sequence[Any]) -> list[Any]:
    pairs = zip(arguments, values, strict=True)
    return [x for a, value in pairs for x in mutable_parts(a.structure, value)]


class Boundary(NamedTuple):
    """A traced call, seen from outside.

    `inputs` and `outputs` hold proxies and symbolic numbers. Everything else that was passed or
    returned is a constant, kept in the structures. The outputs are those of `results`, then of
    `shared_results`, then of `changes`, then the final values of `relaid`.
    """

    name: str
    arguments: Sequence[Argument]
    inputs: Sequence[Any]
    weights: Sequence[Weight]
    results: Structure
    changes: Sequence[Change]
    outputs: Sequence[Any]
    # The positions of the inputs that an op such as `t_` has laid out anew.
    relaid: Sequence[int] = ()
    # `results` again, with the arguments' own objects in it as Shared. None without `changes`.
    shared_results: Structure | None = None
    # The names of the autograd.Functions that gradients would have to pass through.
    lost_backwards: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        """One for each of `inputs`, such as "input_ids" or "past[0]"."""
        return [n for a in self.arguments for n in leaf_names(a.structure, a.name)]

    def flatten(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        """One value for each of `inputs`. Raises GuardError if anything else has changed."""
        leaves: list[Any] = []
        for argument, value in zip(self.arguments, self._in_order(args, kwargs), strict=True):
            match(argument.structure, value, argument.name, leaves)
        return leaves

    def rebuild(self, values: Iterable[Any]) -> Any:
        """What the function returned, with `values` in place of `outputs`."""
        return build(self.results, iter(values))

    def finish_call(
        self, values: Sequence[Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> Any:
        """Like `rebuild`, and changes the arguments as the function would have."""
        if self.relaid:
            inputs = self.flatten(args, kwargs)
            for position, final in zip(self.relaid, values[-len(self.relaid) :], strict=True):
                _lay_out_like(inputs[position], final)
        if self.shared_results is None:
            return self.rebuild(values)
        shared = mutable_objects(self.arguments, self._in_order(args, kwargs))
        leaves = iter(values)
        self.rebuild(leaves)
        result = build(self.shared_results, leaves, shared)
        for position, keys, parts in self.changes:
            built = [build(part, leaves, shared) for part in parts]
            objects.refill(shared[position], keys, built)
        return result

    def forbid_backward(self, outputs: Iterable[Any], given: Sequence[Any]) -> None:
        """Makes a backward pass from a run's outputs raise, if it could miss some gradients."""
        if not self.lost_backwards:
            return

        def refuse(gradient: Any) -> NoReturn:
            raise UnsupportedError(
                f"the trace of {self.name} holds the forward of the autograd.Function "
                f"{self.lost_backwards[0]} but not its backward: call {self.name} itself to get "
                "gradients"
            )

        callers = set(map(id, given))
        for output in outputs:
            if getattr(output, "requires_grad", False) and id(output) not in callers:
                output.register_hook(refuse)

    def _in_order(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        given: dict[int | str, Any] = dict([*enumerate(args), *kwargs.items()])
        traced = [argument.key for argument in self.arguments]
        if given.keys() != set(traced):
            raise GuardError(
                f"{self.name} was traced with {_spell(traced)}, and is run with {_spell([*given])}"
            )
        return [given[key] for key in traced]


def _lay_out_like(tensor: Any, final: Any) -> None:
    if tensor.dtype == final.dtype and tensor.untyped_storage() is final.untyped_storage():
        tensor.as_strided_(final.shape, final.stride(), final.storage_offset())
    else:
        tensor.data = final


def _spell(keys: list[int | str]) -> str:
    count = sum(isinstance(key, int) for key in keys)
    keywords = "".join(f", {key}=" for key in keys[count:])
    return f"{count} positional argument{'s' * (count != 1)}{keywords}"
