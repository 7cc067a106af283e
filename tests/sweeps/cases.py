"""Chooses the calls on which one op is checked."""

import contextlib
import dataclasses
import random

from tensormeta.opinfo import OpInfo, Sample
from tensormeta.opinfo._native import generator

COMMON = {dtype.name for dtype in generator.common_dtypes()}


@dataclasses.dataclass(frozen=True)
class Plan:
    # Multiplies the number of calls that are drawn at random. None takes them all.
    effort: int | None = 1
    seed: int = 0


def parse_effort(text):
    return None if text == "all" else int(text)


@dataclasses.dataclass(frozen=True)
class Case:
    info: OpInfo
    sample: Sample
    symbolic: bool = False

    @property
    def spec(self):
        return self.sample._spec

    @property
    def tags(self):
        return [*self.info._form.tags(self.spec), *["symbolic"] * self.symbolic]

    def is_waived(self, check=""):
        return self.info._form.is_waived(self.spec, check + " symbolic" * self.symbolic)

    def __str__(self):
        return f"{self.info.path}({self.sample})"


class Chooser:
    def __init__(self, info, plan):
        self.info, self.plan, self.form = info, plan, info._form
        self.random = random.Random(f"{plan.seed} {info.name}")
        self.dtypes = [dtype for dtype in info.dtypes if dtype.name in COMMON] or list(info.dtypes)
        self._written = {}

    def written(self, dtype):
        if dtype not in self._written:
            self._written[dtype] = self.form.written(dtype, self.plan.seed)
        return self._written[dtype]

    def valid(self, dtype):
        return [spec for spec in self.written(dtype) if self.form.is_valid(spec)]

    def some(self, items, count):
        items = list(items)
        if self.plan.effort is None or len(items) <= count * self.plan.effort:
            return items
        return self.random.sample(items, count * self.plan.effort)

    def main_specs(self, ordinary):
        yield from self.written(self.dtypes[0])
        yield from ordinary[0].variants()
        others = self.dtypes[1:]
        for dtype in generator.dtypes():
            yield self.written(dtype)[0]
        for dtype in self.some((d for d in generator.dtypes() if d.name in COMMON), 3):
            yield from self.some(self.written(dtype), 5)
        for dtype in (self.dtypes[0], *self.some(others, 2)):
            for spec in self.some(self.valid(dtype), 3):
                yield from self.some(spec.variants(), 2)
                yield spec.random_call(self.random.getrandbits(32))
        plain = [spec for spec in ordinary if spec.variant == "written"]
        for spec in self.some(plain, 3):
            yield from self.some(spec.near_misses(), 5)
        yield from self.form.out_samples(ordinary[0])
        for spec in self.some(ordinary[1:], 2):
            yield from self.some(self.form.out_samples(spec), 1)

    def stress_specs(self):
        """Extreme values and long dimensions, most of all where precision is short."""
        short = [dtype for dtype in self.dtypes if dtype.name in ("float16", "bfloat16")]
        for dtype in (self.dtypes[0], *self.some(short, 1), *self.some(self.dtypes[1:], 1)):
            yield from self.some(self.form.stress_samples(dtype, self.plan.seed), 4)

    def form_specs(self, form, ordinary, thorough):
        specs = [spec for spec in ordinary if form._form.is_valid(spec)]
        yield from specs[:1]
        if thorough:
            yield from self.some(ordinary, 3)
            yield from self.some(ordinary[0].variants(), 4)
            yield from (self.written(dtype)[0] for dtype in self.some(self.dtypes[1:], 2))

    def forms(self):
        """All that torch has too, which is more than OpInfo.forms can know without it."""
        for form in map(OpInfo, self.form.others()):
            with contextlib.suppress(AttributeError):
                if form.torch_reference:
                    yield form

    def cases(self):
        ordinary = self.valid(self.dtypes[0]) if self.dtypes else []
        if not ordinary:
            return
        if self.info.family == "nested":
            yield from (Case(self.info, s) for s in self.info.sample_inputs(self.dtypes[0]))
            return
        for spec in self.main_specs(ordinary):
            yield Case(self.info, Sample(spec))
        for spec in self.stress_specs():
            yield Case(self.info, Sample(spec))
        forms = list(self.forms())
        in_place = next((form for form in forms if form.kind == "in-place"), None)
        for form in forms:
            for spec in self.form_specs(form, ordinary, thorough=form is in_place):
                yield Case(form, Sample(spec))
        resizable = [spec for spec in ordinary if spec.sizes() and spec.resized({})]
        for spec in (*resizable[:1], *self.some(resizable[1:], 2)):
            yield Case(self.info, Sample(spec), symbolic=True)
        for spec in self.some(resizable[:1] and resizable[0].variants(), 1):
            if spec.sizes() and self.form.is_valid(spec):
                yield Case(self.info, Sample(spec), symbolic=True)


def cases(info, plan):
    """Each call once, without those that the OpInfo skips."""
    seen = set()
    for case in Chooser(info, plan).cases():
        key = (str(case), case.symbolic)
        if key not in seen and not case.is_waived():
            seen.add(key)
            yield case
