"""What connects a trace's flat inputs and outputs with the Python function it came from."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core
from .._errors import GuardError, UnsupportedError
from . import objects
from .modes import Modes
from .structure import Structure, build, leaf_names, match, mutable_parts
from .subclasses import unwrapped

if TYPE_CHECKING:
    from .._core import TensorProxy
    from .caveats import Caveat
    from .state import State


class Weight(NamedTuple):
    """A real tensor that the function reached by itself: a parameter, a buffer or a constant."""

    name: str
    proxy: TensorProxy
    tensor: Any
    # Whether the function made it, in a way that tracing cannot see, such as torch.FloatTensor().
    is_temporary: bool
    # Its number among the state's objects, by which each run finds it. None if it has no place.
    place: int | None = None

    @property
    def is_parameter(self) -> bool:
        torch = sys.modules.get("torch")
        return torch is not None and isinstance(self.tensor, torch.nn.Parameter)

    def for_run(self, objects: Sequence[Any]) -> Any:
        if self.place is not None:
            return objects[self.place]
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


class Call(NamedTuple):
    """One run, before its first op."""

    # The arguments, in the order of the traced ones.
    arguments: list[Any]
    # The inputs, then the weights: as they were found, and as plain tensors.
    handles: list[Any]
    values: list[Any]
    # The state's objects, by number.
    objects: list[Any]
    # Whether the nodes that were traced with grad are to have it. None to go by the grad mode.
    with_grad: bool | None


def first_positions(inputs: Sequence[Any]) -> list[int]:
    """For each input, where that same tensor first occurs."""
    first: dict[int, int] = {}
    return [first.setdefault(id(x), i) if _core.is_tensor(x) else i for i, x in enumerate(inputs)]


def are_parameters(inputs: Sequence[Any]) -> list[bool]:
    return [isinstance(value, sys.modules["torch"].nn.Parameter) for value in inputs]


def mutable_objects(arguments: Sequence[Argument], values: Sequence[Any]) -> list[Any]:
    pairs = zip(arguments, values, strict=True)
    return [x for a, value in pairs for x in mutable_parts(a.structure, value)]


class Boundary(NamedTuple):
    """A traced call, seen from outside.

    `inputs` and `outputs` hold proxies and symbolic numbers. Everything else that was passed or
    returned is a constant, kept in the structures. The outputs are those of `results`, then of
    `shared_results`, then of `changes`, then of `state.changes`, then the final values of `relaid`.
    """

    name: str
    arguments: Sequence[Argument]
    inputs: Sequence[Any]
    weights: Sequence[Weight]
    results: Structure
    changes: Sequence[Change]
    outputs: Sequence[Any]
    # The positions of the inputs, and after them of the weights, that have been laid out anew.
    relaid: Sequence[int] = ()
    # `results` again, with the caller's own objects in it as Shared. None if it has none.
    shared_results: Structure | None = None
    # Positions as in `relaid`, with what the function set `requires_grad` to.
    grad_flags: Sequence[tuple[int, bool]] = ()
    # `first_positions` and `are_parameters` of the inputs, if the function may have asked.
    identities: Sequence[int] | None = None
    parameters: Sequence[bool] | None = None
    state: State | None = None
    # The name of a weight that each run replaces, if there is one.
    carried: str | None = None
    # Before the call, and after it. None if torch had not been imported.
    modes: Modes | None = None
    modes_left: Modes | None = None
    # Whether the function switches grad on by itself.
    enables_grad: bool = False
    # Why the trace, whose shapes are right, cannot be run.
    refusal: str | None = None
    caveats: Sequence[Caveat] = ()

    @property
    def names(self) -> list[str]:
        """One for each of `inputs`, such as "input_ids" or "past[0]"."""
        return [n for a in self.arguments for n in leaf_names(a.structure, a.name)]

    def derive(self, **fields: Any) -> Boundary:
        """`_replace`, which keeps what a subclass has added."""
        changed = self._replace(**fields)
        getattr(changed, "__dict__", {}).update(getattr(self, "__dict__", {}))
        return changed

    def flatten(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        """One value for each of `inputs`. Raises GuardError if anything else has changed."""
        leaves: list[Any] = []
        for argument, value in zip(self.arguments, self._in_order(args, kwargs), strict=True):
            match(argument.structure, value, argument.name, leaves)
        return leaves

    def rebuild(self, values: Iterable[Any]) -> Any:
        """What the function returned, with `values` in place of `outputs`."""
        return build(self.results, iter(values))

    def current_weights(self) -> list[Weight]:
        """Those that a run would find now. Raises GuardError if Python's values have changed."""
        if self.state is None:
            return list(self.weights)
        inputs = list(self.inputs)
        for number, position in self.state.inputs:
            inputs[position] = self.state.assumptions.origin(number)[0]
        found = self.state.match(inputs)
        return [
            weight
            if weight.place is None
            else weight._replace(tensor=found[weight.place], place=None)
            for weight in self.weights
        ]

    def check_runnable(self) -> None:
        if self.refusal is not None:
            raise UnsupportedError(f"the trace of {self.name} cannot be run: {self.refusal}")

    def begin_call(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Call:
        """Finds a run's values. Raises GuardError if what the trace assumed in Python is false."""
        inputs = self.flatten(args, kwargs)
        found = [] if self.state is None else self.state.match(inputs)
        self.check_runnable()
        self._check_identities(inputs, found)
        values = [*inputs, *(weight.for_run(found) for weight in self.weights)]
        if self.carried is not None and self.state is not None:
            self.state.check_carried(self.weights, found)
        arguments = self._in_order(args, kwargs)
        return Call(arguments, values, unwrapped(values), found, self._check_modes())

    def _check_identities(self, inputs: Sequence[Any], found: Sequence[Any]) -> None:
        for i, was in enumerate(self.parameters or ()):
            if are_parameters(inputs[i : i + 1]) != [was]:
                raise GuardError(
                    f"{self.names[i]} is {'no' if was else 'a'} Parameter, unlike when traced, and "
                    f"{self.name} asks"
                )
        if self.identities is None:
            return
        own = {number for number, _ in self.state.inputs} if self.state else ()
        held = {id(value): number for number, value in enumerate(found) if number not in own}
        for i, (now, then) in enumerate(zip(first_positions(inputs), self.identities, strict=True)):
            if now != then:
                relation = f"is {self.names[now]}" if then == i else f"is not {self.names[then]}"
            elif self.state and id(inputs[i]) in held:
                relation = f"is {self.state.path_of(held[id(inputs[i])])}"
            else:
                continue
            raise GuardError(
                f"{self.names[i]} {relation}, unlike in the trace, and {self.name} uses `is`"
            )

    def check_same_modes(self) -> None:
        """Raises GuardError if a run would hold on to a mode that is no longer in force."""
        if self.modes is None:
            return
        now = Modes.current()
        if now.grad_enabled and not self.modes.grad_enabled:
            raise GuardError("grad is on, and was off when traced")
        for name in ("autocast", "default_device"):
            is_now, was = (getattr(modes, name) or "off" for modes in (now, self.modes))
            if is_now != was:
                raise GuardError(f"{name} is {is_now}, and was {was} when traced")

    def _check_modes(self) -> bool | None:
        if self.modes is None:
            return None
        now = Modes.current()
        self.modes.check(now, itertools.chain(self.inputs, self.outputs))
        if now.grad_enabled or not self.modes.grad_enabled:
            return True
        if self.enables_grad and any(getattr(x, "requires_grad", False) for x in self.outputs):
            raise GuardError(
                f"grad is off, and was on when {self.name} was traced, which switches it on by "
                "itself: trace it under no_grad too"
            )
        return False

    def finish_call(self, call: Call, values: Sequence[Any]) -> Any:
        """Like `rebuild`, and changes the arguments and the state as the function would have."""
        for position, final in zip(self.relaid, values[-len(self.relaid) :], strict=False):
            _lay_out_like(call.handles[position], final)
        for position, requires_grad in self.grad_flags:
            call.handles[position].requires_grad_(requires_grad)
        if self.modes is not None and self.modes_left is not None:
            self.modes.repeat_switches(self.modes_left)
        leaves = iter(values)
        result = self.rebuild(leaves)
        if (
            self.shared_results is None
            and not self.changes
            and not (self.state and self.state.acts)
        ):
            return result
        shared = [*mutable_objects(self.arguments, call.arguments), *call.objects]
        if self.shared_results is not None:
            result = build(self.shared_results, leaves, shared)
        for position, keys, parts in self.changes:
            built = [build(part, leaves, shared) for part in parts]
            objects.refill(shared[position], keys, built)
        if self.state is not None:
            self.state.repeat(call.objects, leaves, shared)
        return result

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
