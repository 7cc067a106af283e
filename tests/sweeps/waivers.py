"""Reads an OpInfo's waivers and skips, and finds what is wrong with their words."""

import dataclasses

from tensormeta.opinfo import CHECKS, OpInfo, Sample
from tensormeta.opinfo._native import generator

from .cases import Case

WAIVABLE = {*CHECKS, "domain", "escape", "run", "guards"} - {"crash", "timeout"}
DTYPES = {dtype.name for dtype in generator.dtypes()}
VARIANTS = {
    *("written", "edge", "random", "near-miss", "error", "empty", "size-1", "0-d", "mixed"),
    *("permuted", "stepped", "offset", "expanded", "channels-last", "conj", "grad"),
    *("inexact", "large", "long", "giant"),
    *(f"number-{position}" for position in range(4)),
    *(f"out-{how}" for how in ("exact", "resized", "permuted", "wider", "narrower")),
}
PROPERTIES = {
    *("alias", "in-place", "out", "symbolic", "empty", "scalar", "strided", "expanded", "grad"),
    *("special", "complex", "half", "rare"),
    *("precise", "tied", "halfway", "shifted", "small", "tiny", "huge", "wide"),
}


def quotes_call(word):
    return any(letter in word for letter in "=[('")


@dataclasses.dataclass(frozen=True)
class Waiver:
    info: OpInfo
    tags: str
    reason: str
    # Empty for a skip.
    call: str

    @property
    def words(self):
        return self.tags.split()

    @property
    def check(self):
        return self.words[0]

    def forms(self):
        return [OpInfo(form) for form in self.info._form.others()]

    def case(self):
        """Its call, in the dtype, the variant and the form that its condition names."""
        condition = self.words[1:]
        ordinary = self.info.dtypes[0] if self.info.dtypes else "float32"
        dtype = next((word for word in condition if word in DTYPES), ordinary)
        (spec,) = self.info._form.parse(self.call, dtype)
        # A call that has a property by itself cannot claim it as a variant.
        made = [word for word in condition if word in VARIANTS - PROPERTIES]
        spec.variant = made[0] if made else "out-exact" if "out=" in self.call else "written"
        named = [form for form in self.forms() if form.path in condition]
        named += [form for form in (*self.info.forms, *self.forms()) if form.kind in condition]
        return Case(named[0] if named else self.info, Sample(spec), "symbolic" in condition)

    def is_known(self, word):
        if not quotes_call(word):
            paths = {form.path for form in self.forms()}
            return word in WAIVABLE | DTYPES | VARIANTS | PROPERTIES | paths
        if self.call:
            return True  # The call must have it.
        dtype = self.info.dtypes[0] if self.info.dtypes else "float32"
        written = self.info._form.written(dtype, 0)
        return any(word in str(each) for spec in written for each in (spec, *spec.variants()))

    def fault(self):
        if unknown := [word for word in self.words if not self.is_known(word)]:
            return f"no call has the tag {unknown[0]!r}"
        if not self.reason:
            return "it gives no reason"
        if not self.call:
            return None
        if self.check not in WAIVABLE:
            return f"{self.check!r} is not a check"
        if len(self.words) == 1:
            return "it has no condition"
        case = self.case()
        tags = case.tags + ["empty"] * case.symbolic  # A symbolic call is run at size 0 too.
        lacks = [
            word
            for word in self.words[1:]
            if word not in (str(case.sample) if quotes_call(word) else tags)
        ]
        return f"{case} does not have the tag {lacks[0]!r}" if lacks else None


def waivers(info):
    return [Waiver(info, *fields) for fields in info._form.waivers()]
