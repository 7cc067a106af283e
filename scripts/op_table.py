"""Writes docs/ops.md from the registry of ops and their OpInfos: python scripts/op_table.py"""

import pathlib
import re

import tensormeta as tm
from tensormeta.opinfo._native import generator

PAGE = pathlib.Path(__file__).parents[1] / "docs" / "ops.md"

INTRODUCTION = """\
# Ops

`python scripts/op_table.py` generates this page from the registry.

A torch or clang op is *decomposed* into the layers below it. A *leaf* has a meta function of its
own and stays in place when a trace is lowered; every prim is one. Marks give further forms: `m` a
method or attribute of `Tensor`, `_` in place, `o` with `out=`.
"""

MARKS = {"m": {"method", "property"}, "_": {"in_place"}, "o": {"out"}}
TITLES = {
    "torch": "The torch layer",
    "clang": "The clang layer",
    "prims": "Prims",
    "onnx": "The ONNX layer",
}


def cell(text):
    return re.sub(r"([|*<])", r"\\\1", text)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def ops_by_layer():
    """For each layer and family, the traits of each name, over all its overloads."""
    layers = {layer: {} for layer in TITLES}
    for op, family in generator.ops():
        names = layers[op.layer].setdefault(family, {})
        names.setdefault(op.path.removeprefix(f"{op.layer}."), set()).update(op.traits)
    return layers


def listing(names, leaf):
    def entry(name):
        marks = "".join(mark for mark, traits in MARKS.items() if traits & names[name])
        return f"`{name}`" + (f"<sup>{marks.replace('_', '&#95;')}</sup>" if marks else "")

    return ", ".join(entry(name) for name in sorted(names) if leaf in (None, "leaf" in names[name]))


def layer_table(layer, families):
    if layer != "torch":
        return table(["Family", "Ops"], [[f, listing(families[f], None)] for f in sorted(families)])
    rows = [[f, listing(families[f], False), listing(families[f], True)] for f in sorted(families)]
    return table(["Family", "Decomposed", "Leaves"], rows)


def unsupported_calls():
    """The error inputs that eager accepts, with the reason that each is given."""
    for info in tm.opinfo.all():
        reasons = {}
        for error in info.error_inputs() if info.layer == "torch" else ():
            if issubclass(error.error_type, tm.UnsupportedError):
                message = info._form.verdict(error.sample._spec, True)[1][0]
                reasons.setdefault(message.split("): ", 1)[-1], error.sample)
        for reason, sample in reasons.items():
            yield [f"`{info.path}({sample})`", cell(reason)]


def refused_names():
    names = {}
    for path, reason in generator.refusals().items():
        names.setdefault(reason, []).append(f"`{path}`")
    return [[", ".join(paths), cell(reason)] for reason, paths in names.items()]


def page():
    layers = ops_by_layer()
    counts = []
    for layer, families in layers.items():
        traits = [each for names in families.values() for each in names.values()]
        leaves = sum("leaf" in each or layer == "prims" for each in traits)
        counts.append([layer, *map(str, (len(traits), len(traits) - leaves, leaves))])
    parts = [INTRODUCTION, table(["Layer", "Ops", "Decomposed", "Leaves"], counts)]
    for layer, families in layers.items():
        parts += [f"## {TITLES[layer]}\n", layer_table(layer, families)]
    parts += ["## Unsupported overloads\n", table(["Example", "Reason"], unsupported_calls())]
    parts += ["## Refused names\n", table(["Names", "Reason"], refused_names())]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
