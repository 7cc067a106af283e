"""Finds the ops that no sample reaches, and the checks that no error input does."""

import contextlib
import pathlib
import re

import tensormeta as tm
from tensormeta.opinfo._native import generator

ROOT = pathlib.Path(__file__).parents[2]
LAYERS = ("prims", "clang_ops", "torch_ops")
CHECK = re.compile(r"\bTM_(?:CHECK\w*|FAIL)\(.*?\);$", re.DOTALL | re.MULTILINE)


def sound_infos():
    """Leaves out OpInfos that are malformed, which the sweep of each reports."""
    for name, _ in generator.names():
        with contextlib.suppress(tm.MetaError):
            info = tm.opinfo.get(name)
            info._form.written("float32", 0), info.error_inputs()
            yield info


def unsampled_ops():
    """Each overload that no sample or error input resolves to, with its family."""
    reached = set()
    for info in sound_infos():
        specs = [error.sample._spec for error in info.error_inputs()]
        specs += info._form.written(info.dtypes[0] if info.dtypes else "float32", 0)
        reached.update(info._form.verdict(spec, False)[0] for spec in specs)
    return [
        (f"{op.path}{'.' * bool(op.overload)}{op.overload}", family)
        for op, family in generator.ops()
        if op not in reached
    ]


def check_sites():
    """The lines of each check in the layers of ops, by file."""
    sites = {}
    for layer in LAYERS:
        for path in sorted((ROOT / layer).rglob("*.[ch]*")):
            text = path.read_text()
            sites[path.relative_to(ROOT).as_posix()] = [
                range(text.count("\n", 0, found.start()) + 1, text.count("\n", 0, found.end()) + 2)
                for found in CHECK.finditer(text)
            ]
    return sites


def unreached_checks():
    """The number of checks, and as "file:line" those that no error input reaches."""
    reached = {}
    for info in sound_infos():
        for error in info.error_inputs():
            if failure := info._form.verdict(error.sample._spec, True)[1]:
                file = re.search(rf"(?:{'|'.join(LAYERS)})/(?:src|include)/.*", failure[2])
                reached.setdefault(file and file[0], set()).add(failure[3])
    sites = check_sites()
    missed = [
        f"{file}:{lines.start}"
        for file, checks in sites.items()
        for lines in checks
        if reached.get(file, set()).isdisjoint(lines)
    ]
    return sum(map(len, sites.values())), missed
