"""A table of what each module of a trace makes and costs."""

from __future__ import annotations

import functools
import html
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core
from .._calls.guard import Guard, guards_of
from .._core import Node, TensorProxy
from .._errors import MetaValueError
from .._proxies.values import is_symbolic, type_text, walk
from .training import PHASES, StepRow, step_rows

if TYPE_CHECKING:
    from .._calls.boundary import Boundary
    from .._core import Recording

_COLUMNS = ("Module", "Outputs", "Parameters", "FLOPs", "Peak memory")
_STEP_COLUMNS = (
    *("Module", "Weights", "Gradients", "Optimizer", "Saved"),
    *("Forward FLOPs", "Backward FLOPs", "Peak memory"),
)
# In a cell. The rows have them whole.
_LONGEST_FORMULA = 80
_SHARED_LINES = {
    "disjoint": "each of the {} tensors that it updates overlaps no other",
    "strides": "{} tensors have the strides that they were traced with",
}


class Row(NamedTuple):
    """One module, with all that is nested in it. The numbers are ints or symbolic.

    Attributes:
        module: Its dotted name, or "" for the whole trace.
        outputs: The tensors that it makes and that are read outside it.
        parameters: How many parameters of its own the trace reads.
        flops: Two for each multiply-add in matrix products, convolutions and attention.
        peak_bytes: The most memory that is alive while it runs, weights apart.
    """

    module: str
    outputs: tuple[TensorProxy, ...]
    parameters: int
    flops: Any
    peak_bytes: Any


def _scaled(number: int, step: int, units: Sequence[str]) -> str:
    power = 0
    while number >= step ** (power + 1) and power + 1 < len(units):
        power += 1
    return f"{number / step**power:.{1 if power else 0}f}{units[power]}"


def _count(number: int) -> str:
    return _scaled(number, 1000, ("", " k", " M", " G", " T", " P", " E"))


def _bytes(number: int) -> str:
    return _scaled(number, 1024, (" B", " KiB", " MiB", " GiB", " TiB", " PiB"))


def _is_some(number: Any) -> bool:
    return is_symbolic(number) or number != 0


def _outputs_text(outputs: Sequence[TensorProxy]) -> str:
    types = [type_text(output, with_device=False) for output in outputs]
    runs = [(text, len(list(same))) for text, same in itertools.groupby(types)]
    parts = [text if count == 1 else f"{count} x {text}" for text, count in runs]
    return ", ".join(
        parts if len(parts) <= 2 else [parts[-1], f"and {len(outputs) - runs[-1][1]} more"]
    )


def _guard_lines(guards: Sequence[Guard], *, is_step: bool) -> list[str]:
    """A step has guards on the layout of each parameter, which share a line."""
    counts = Counter(guard.kind for guard in guards if is_step and guard.kind in _SHARED_LINES)
    shared = {kind: _SHARED_LINES[kind].format(n) for kind, n in counts.items() if n > 1}
    return [*(str(guard) for guard in guards if guard.kind not in shared), *shared.values()]


class Summary:
    """Prints as a table, in a terminal or a notebook.

    Attributes:
        total: The row for the whole trace.
        rows: A row for each module, in the order of first use, by dotted name.
        weight_bytes: The size of the parameters, buffers and constants that the trace reads.
        step: For a trace with a backward pass, its rows by module, with "" for the whole step.
            Otherwise None.
        traffic: The bytes that this rank sends, by module and then by collective, with "" for the
            whole trace. It has only those that send some.
    """

    def __init__(
        self,
        recording: Recording,
        boundary: Boundary,
        rows: dict[str, Row],
        step: dict[str, StepRow] | None,
        traffic: dict[str, dict[str, Any]],
    ) -> None:
        self.step, self.traffic = step, traffic
        self._columns = (*(_STEP_COLUMNS if step else _COLUMNS), *["Sent"] * bool(traffic))
        self._aligns = ("<" if step else "<<").ljust(len(self._columns), ">")
        self.total = rows.pop("")
        self.rows = rows
        self.weight_bytes: int = _core.weight_bytes(recording)
        self._name = boundary.name
        self._guards = _guard_lines(guards_of(recording), is_step=bool(step))
        self._examples = _core.SymbolTable()
        examples = [pair for pair in recording.input_symbols() if pair[1] is not None]
        for symbol, example in examples:
            self._examples.solve(symbol, example)
        self._sizes = ", ".join(f"{symbol}={example}" for symbol, example in examples)

    def __repr__(self) -> str:
        lines = [self._columns, *self._lines()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = [
            "  ".join(map(str.__format__, line, map("{}{}".format, self._aligns, widths))).rstrip()
            for line in lines
        ]
        aligned.insert(1, "  ".join("-" * width for width in widths))
        return "\n".join([*aligned, "", *self._notes()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            left, right = "white-space:pre;text-align:left", "text-align:right"
            styles = [left if align == "<" else right for align in self._aligns]
            pairs = zip(styles, map(html.escape, cells), strict=True)
            return "<tr>" + "".join(f'<{tag} style="{s}">{c}</{tag}>' for s, c in pairs) + "</tr>"

        body = "".join(row("td", line) for line in self._lines())
        notes = "<br>".join(map(html.escape, self._notes()))
        return f"<table>{row('th', self._columns)}{body}</table><p>{notes}</p>"

    def _number(self, number: Any, spell: Any) -> str:
        """At the example sizes if it has them, and otherwise as a formula."""
        value = self._examples.evaluate(number) if is_symbolic(number) else number
        if not is_symbolic(value):
            return str(spell(value))
        text = str(number)
        return text if len(text) <= _LONGEST_FORMULA else f"{text[: _LONGEST_FORMULA - 3]}..."

    def _cells(self, label: str, rows: Sequence[Row]) -> tuple[str, ...]:
        first = rows[0]
        label = "".join(c if c.isprintable() else repr(c)[1:-1] for c in label)
        sent = [self._number(self._sent_by(first.module), _bytes)] * bool(self.traffic)
        if self.step:
            return label, *self._step_cells([self.step[row.module] for row in rows]), *sent
        return (
            label,
            _outputs_text(first.outputs),
            f"{first.parameters:,}",
            self._number(first.flops, _count),
            self._number(_core.peak([row.peak_bytes for row in rows]), _bytes),
            *sent,
        )

    def _sent_by(self, module: str) -> Any:
        return sum(self.traffic.get(module, {}).values())

    def _step_cells(self, rows: Sequence[StepRow]) -> Iterator[str]:
        first = rows[0]
        for size in (first.weights, first.gradients, first.optimizer_state, first.saved):
            yield self._number(size, _bytes)
        for phase in ("forward", "backward"):
            yield self._number(first.flops[phase], _count)
        yield self._number(_core.peak([row.peak_bytes for row in rows]), _bytes)

    def _lines(self) -> list[tuple[str, ...]]:
        children = defaultdict(list)
        for path in self.rows:
            children[path.rpartition(".")[0]].append(path)

        def likeness(path: str) -> Any:
            row = self.rows[path]
            made = str(self.step[path].saved) if self.step else list(map(type_text, row.outputs))
            return row.parameters, str(row.flops), str(self._sent_by(path)), made

        def walk(parents: list[str], indent: str) -> Iterator[tuple[str, ...]]:
            """Numbered siblings that cost the same, such as a model's layers, share a line."""
            names = [path.rpartition(".")[2] for path in children[parents[0]]]
            prefixes = [f"{parent}." if parent else "" for parent in parents]
            for _, alike in itertools.groupby(
                names, lambda name: likeness(prefixes[0] + name) if name.isdigit() else name
            ):
                run = list(alike)
                paths = [p + name for p in prefixes for name in run if p + name in self.rows]
                label = run[0] if len(run) == 1 else f"{run[0]}..{run[-1]} (each of {len(run)})"
                yield self._cells(indent + label, [self.rows[path] for path in paths])
                yield from walk(paths, indent + "  ")

        return [self._cells(self._name, [self.total]), *walk([""], "  ")]

    def _notes(self) -> list[str]:
        notes = [f"Weights: {_bytes(self.weight_bytes)}, not counted in peak memory"]
        totals = {"FLOPs": self.total.flops, "Peak bytes": self.total.peak_bytes}
        if self.step:
            whole = self.step[""]
            peaks = (
                f"{self._number(whole.peaks[p], _bytes)} in the {p}"
                for p in PHASES
                if _is_some(whole.peaks[p])
            )
            notes = [f"Peak memory, weights and optimizer state included: {', '.join(peaks)}"]
            totals = {
                **{f"{phase.capitalize()} FLOPs": whole.flops[phase] for phase in PHASES},
                "Saved bytes": whole.saved,
                "Peak bytes": whole.peak_bytes,
            }
        if sent := self.traffic.get(""):
            parts = (f"{self._number(size, _bytes)} by {name}" for name, size in sent.items())
            notes.append(f"Sent by this rank: {', '.join(parts)}")
            totals |= {f"Bytes sent by {name}": size for name, size in sent.items()}
        formulas = [f"{name}: {value}" for name, value in totals.items() if is_symbolic(value)]
        if formulas and self._sizes:
            notes += [f"The table is for {self._sizes}", *formulas]
        return [*notes, *(f"Guard: {guard}" for guard in self._guards)]


def _enclosing(path: str, depth: int) -> list[str]:
    """ "a.b" is in "", "a" and "a.b"."""
    names = path.split(".")[:depth] if path else []
    return [".".join(names[:count]) for count in range(len(names) + 1)]


def _readers(recording: Recording) -> dict[int, set[str]]:
    """By value id, the modules whose nodes read a tensor."""
    readers = defaultdict(set)
    for node in walk(recording.nodes()):
        for operand in node.operands:
            readers[operand.value_id].add(node.module_path)
    return readers


def _costs(
    nodes: Sequence[Node], depth: int, measure: Callable[[Node], Any] = _core.flops
) -> dict[str, Any]:
    """By module, in the order of first use."""
    totals: dict[str, Any] = defaultdict(int)
    for node in nodes:
        costs = dict.fromkeys(_enclosing(node.module_path, depth), measure(node))
        inner = [_costs(graph.nodes, depth, measure) for graph in node.graphs]
        for module in [module for part in inner for module in part if module not in costs]:
            parts = [part.get(module, 0) for part in inner]
            is_branch = node.op.path == "prims.cond"
            costs[module] = _core.peak(parts) if is_branch else _core.trips(node) * sum(parts)
        for module, cost in costs.items():
            totals[module] += cost
    return totals


def _traffic(recording: Recording, depth: int) -> dict[str, dict[str, Any]]:
    traffic: dict[str, dict[str, Any]] = {}
    for op in dict.fromkeys(node.op for node in _core.collectives(recording)):
        measure = functools.partial(_core.bytes_sent, collective=op)
        for module, sent in _costs(recording.nodes(), depth, measure).items():
            if _is_some(sent):
                traffic.setdefault(module, {})[op.name] = sent
    return traffic


def _parameter_counts(
    readers: dict[int, set[str]], boundary: Boundary, depth: int
) -> dict[str, int]:
    """A weight counts for the module that owns it, and for any other that reads it."""
    counts: dict[str, int] = defaultdict(int)
    for weight in boundary.weights:
        proxy = weight.proxy
        if weight.is_parameter:
            paths = [weight.name.rpartition(".")[0], *readers[proxy.value_id]]
            for module in {module for path in paths for module in _enclosing(path, depth)}:
                counts[module] += math.prod(proxy.shape)
    return counts


def summarize(recording: Recording, boundary: Boundary, depth: int) -> Summary:
    if depth < 0:
        raise MetaValueError(f"depth must not be negative, and is {depth}")
    returned = [t for t in recording.outputs() if isinstance(t, TensorProxy)]
    readers = _readers(recording)
    inner = (t for node in walk(recording.nodes()) for graph in node.graphs for t in graph.outputs)
    returned_ids = {t.value_id for t in (*returned, *inner)}
    flops = {"": 0, **_costs(recording.nodes(), depth)}
    live: dict[str, list[Any]] = defaultdict(list)
    outputs: dict[str, dict[int, TensorProxy]] = defaultdict(dict)

    @functools.cache
    def holding_all_readers(value_id: int) -> set[str] | None:
        around = [set(_enclosing(path, depth)) for path in readers[value_id]]
        return set.intersection(*around) if around else None

    for top, alive in zip(recording.nodes(), _core.live_bytes(recording), strict=True):
        for node in walk([top]):
            modules = _enclosing(node.module_path, depth)
            for module in modules:
                live[module].append(alive)
            for result in node.outputs:
                if isinstance(result, TensorProxy):
                    key = result.value_id
                    private_to = () if key in returned_ids else holding_all_readers(key)
                    for module in modules[1:]:
                        if private_to is not None and module not in private_to:
                            outputs[module][key] = result
    parameters = _parameter_counts(readers, boundary, depth)
    made = {module: tuple(outputs[module].values()) for module in flops} | {"": tuple(returned)}
    rows = {m: Row(m, made[m], parameters[m], flops[m], _core.peak(live[m])) for m in flops}
    enclosing = functools.cache(functools.partial(_enclosing, depth=depth))
    step = step_rows(recording, list(rows), enclosing, functools.partial(_costs, depth=depth))
    return Summary(recording, boundary, rows, step, _traffic(recording, depth))
