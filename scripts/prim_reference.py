"""Writes docs/prims.md, and what help() shows, from the comments in the prims' headers.

python scripts/prim_reference.py

The comment above a prim gives its meaning, then its numbered constraints, then a line such as
`Example: neg(tensor([1])) gives [-1]`. What the comment at the top of a header says, and its
constraints, hold for all the prims below it.
"""

import dataclasses
import json
import pathlib
import re
import textwrap
from collections.abc import Iterator

import tensormeta as tm
from tensormeta import _core

ROOT = pathlib.Path(__file__).parents[1]
HEADERS = [
    *sorted(ROOT.glob("prims/include/tensormeta/prims/*.h")),
    ROOT / "meta/include/tensormeta/meta/runtime.h",
]
PAGE = ROOT / "docs/prims.md"
HELP = ROOT / "bindings/python/tensormeta/_proxies/prim_reference.json"

INTRODUCTION = """\
# Prims

What a backend must compute for each primitive. `help(tm.prims.cat)` shows the same, and
`python scripts/prim_reference.py` generates both from the headers.

A prim is strict: it does not broadcast, promote, or count dimensions from the end. Every node of a
trace meets its prim's constraints, or follows a `check` that asserts them, so a kernel need not
test them. Strides say where a result's elements lie, and never change their values. "The dtype" is
that of the first tensor operand. In the examples, which the tests run, `tensor` is `torch.tensor`.
"""

DECLARATION = re.compile(r"((?:^//.*\n)*)^extern const [^;]*?(\w+);", re.MULTILINE)
CONSTRAINT = re.compile(r"^  (?=\d+\. )", re.MULTILINE)


@dataclasses.dataclass
class Entry:
    name: str
    meaning: str
    constraints: list[str]
    call: str
    result: str

    @property
    def op(self) -> tm.Op:
        return _core.function(f"prims.{self.name}").overloads[0]


@dataclasses.dataclass
class Family:
    name: str
    meaning: str
    constraints: list[str]
    entries: list[Entry]


def one_line(text: str) -> str:
    return " ".join(text.split())


def uncommented(comment: str) -> str:
    return re.sub(r"^// ?", "", comment, flags=re.MULTILINE)


def meaning_and_constraints(text: str) -> tuple[str, list[str]]:
    meaning, *constraints = CONSTRAINT.split(text)
    # An indented line is an item of a list, and any other continues its paragraph.
    return "\n- ".join(map(one_line, meaning.split("\n  "))), list(map(one_line, constraints))


def read_entry(comment: str, name: str) -> Entry:
    text, _, example = uncommented(comment).partition("Example: ")
    call, _, result = one_line(example).partition(" gives ")
    return Entry(name, *meaning_and_constraints(text), call, result)


def families() -> Iterator[Family]:
    for header in HEADERS:
        text = header.read_text(encoding="utf-8")
        entries = [read_entry(*found) for found in DECLARATION.findall(text)]
        if entries:
            top = uncommented(text.partition("#pragma once")[0]).replace(" In all:", "")
            yield Family(header.stem, *meaning_and_constraints(top), entries)


def dtypes_of(entry: Entry) -> str:
    return _core.describe_dtypes(entry.op)


def help_text(family: Family, entry: Entry) -> str:
    def wrapped(lines: list[str]) -> str:
        return "\n".join(textwrap.fill(line, 88) for line in lines)

    parts = [wrapped(entry.meaning.splitlines()), wrapped([family.meaning])]
    if constraints := family.constraints + entry.constraints:
        parts.append(wrapped(["Constraints:", *constraints]))
    if dtypes := dtypes_of(entry):
        parts.append(wrapped([f"The dtype is {dtypes}."]))
    return "\n\n".join([*parts, f"Example:\n{entry.call}\ngives {entry.result}"])


def section(family: Family) -> Iterator[str]:
    yield f"## {family.name.replace('_', ' ').capitalize()}"
    yield family.meaning.replace("*", r"\*")
    if family.constraints:
        yield "\n".join(family.constraints)
    for entry in family.entries:
        yield f"### `{entry.name}`"
        dtypes = dtypes_of(entry)
        yield f"`{entry.name}{entry.op.schema}`" + (f". The dtype is {dtypes}." if dtypes else "")
        yield re.sub(r"^(?=-\S)", r"\\", entry.meaning.replace("*", r"\*"))
        if entry.constraints:
            yield "\n".join(entry.constraints).replace("*", r"\*")
        yield f"`{entry.call}` gives `{entry.result}`."


def files() -> dict[pathlib.Path, str]:
    found = list(families())
    page = "\n\n".join(part for family in found for part in section(family))
    texts = {f"prims.{e.name}": help_text(family, e) for family in found for e in family.entries}
    return {PAGE: f"{INTRODUCTION}\n{page}\n", HELP: json.dumps(texts, indent=0) + "\n"}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
