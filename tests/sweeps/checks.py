"""The checks of one op. Eager supplies every expected result."""

import dataclasses
import random

import torch

import tensormeta as tm
from tensormeta.opinfo import Mismatch, Outcome, compare, observe
from tensormeta.opinfo._compare import declines, leaves, summary
from tensormeta.opinfo._native import generator
from tensormeta.opinfo._reference import eager_function, executor_function

from .cases import Case, Plan, cases
from .waivers import waivers

DATA = ("values", "mutation")
AUTOGRAD = ("conj", "requires_grad")
LAYOUT = ("aliasing", "strides", "offset", *AUTOGRAD)
MAX_GUARDS = 8


@dataclasses.dataclass
class Finding:
    check: str
    detail: str
    call: str
    tags: list


@dataclasses.dataclass
class Result:
    name: str
    findings: list = dataclasses.field(default_factory=list)
    calls: int = 0
    symbolic_traces: int = 0
    guards: int = 0


def call_of(function):
    return lambda args, kwargs: function(*args, **kwargs)


def trace_of(info, args, kwargs):
    with tm.data_dependent_shapes():
        return tm.trace(info.torch_reference if info.layer == "torch" else info.op, *args, **kwargs)


def traced(info, arguments):
    """The trace, or None, and its proxies or its error as an outcome."""
    try:
        trace = trace_of(info, *arguments)
    except Exception as error:
        return None, Outcome([], error=error)
    return trace, Outcome(list(trace.inputs), list(leaves(trace.outputs)))


def replayed(trace, sample):
    return observe(
        lambda args, kwargs: trace.lower("prims").run(*args, **kwargs), sample.materialize()
    )


def has_data(sample):
    """Whether eager can be given the call here."""
    try:
        sample._data  # noqa: B018
    except tm.MetaError:
        return False
    return all(spec.device == "cpu" for spec in sample._tensors) and "device('cuda" not in str(
        sample
    )


def fits_a_signature(case):
    return case.info._form.verdict(case.spec, False)[0] is not None


class Checker:
    def __init__(self, info, plan, watch, enforced=None):
        self.info, self.plan, self.watch = info, plan, watch
        # The check that no waiver excuses.
        self.enforced = enforced
        self.result = Result(info.name)
        self.random = random.Random(f"{plan.seed} {info.name}")
        # For each replay at other ordinary sizes, its GuardError or None.
        self.refusals = []

    def excuses(self, case, check):
        return check != self.enforced and case.is_waived(check)

    def compare(self, case, actual, expected, ignore=()):
        """A waived difference hides no other."""
        mismatch = compare(case.info, actual, expected, ignore)
        if mismatch and self.excuses(case, mismatch.check):
            # Values in `out=` are in an input's storage as well.
            alike = DATA if mismatch.check == "values" and "out" in case.tags else ()
            return self.compare(case, actual, expected, (*ignore, mismatch.check, *alike))
        return mismatch

    def note(self, case, mismatch):
        if mismatch and not self.excuses(case, mismatch.check):
            self.result.findings.append(
                Finding(mismatch.check, mismatch.detail, str(case), case.tags)
            )
        return mismatch

    def note_op(self, check, detail):
        self.result.findings.append(Finding(check, detail, self.info.path, []))

    def eager(self, case, function=None, fill=None):
        arguments = case.sample.materialize()
        if fill is not None:
            for tensor in leaves(arguments):
                if isinstance(tensor, torch.Tensor):
                    torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage()).fill_(fill)
        with self.watch.eager():
            return observe(call_of(function or case.info.torch_reference), arguments)

    def rejects_values(self, case, error):
        """Whether it is the tensors' values that eager objects to, which no proxy shows."""
        if isinstance(error, torch.linalg.LinAlgError):
            return True
        return "rare" not in case.tags and any(not self.eager(case, fill=x).error for x in (0, 1))

    def check_errors(self):
        for error in self.info.error_inputs():
            case = Case(self.info, error.sample)
            if self.watch.begin(case):
                self.note(case, self.error_mismatch(case, error))

    def error_mismatch(self, case, error):
        try:
            self.info.op(*error.sample.args, **error.sample.kwargs)
        except Exception as raised:
            if type(raised) is not error.error_type or error.match not in str(raised):
                wanted = f"{error.error_type.__name__} with {error.match!r}"
                return Mismatch("error-input", f"wanted {wanted}, got {summary(raised)}")
            actual = Outcome([], error=raised)
        else:
            return Mismatch("error-input", "the op accepts it")
        if self.info.layer != "torch":
            return None
        if escape := self.escape(case, directly=True):
            return escape
        if isinstance(actual.error, tm.UnsupportedError) or not has_data(case.sample):
            return None
        return None if case.is_waived() else self.compare(case, actual, self.eager(case))

    def escape(self, case, directly=False):
        _, failure = case.info._form.verdict(case.spec, directly)
        if failure and failure[1] is not None and failure[1].layer == "prims":
            return Mismatch("escape", f"{failure[1].path} raised; check it above: {failure[0]}")
        return None

    def check_written(self):
        """Each sample is valid in some dtype."""
        form = self.info._form
        ordinary = self.info.dtypes[0] if self.info.dtypes else tm.float32
        specs = form.written(ordinary, 0)
        for i, spec in enumerate(specs):
            if spec.variant != "written" or form.is_waived(spec, "") or form.is_valid(spec):
                continue
            if not any(form.is_valid(form.written(dtype, 0)[i]) for dtype in generator.dtypes()):
                message = form.verdict(spec, False)[1]
                detail = f"valid in no dtype: {message[0] if message else 'self is not a tensor'}"
                self.note(Case(self.info, tm.opinfo.Sample(spec)), Mismatch("sample", detail))
        if not specs and not self.info.error_inputs():
            self.note_op("sample", "it has no samples and no error inputs")

    def check_torch(self, case):
        scope, _, name = case.info.path.partition(".")
        if case.info.kind != "main" and scope == "aten" and not hasattr(torch.ops.aten, name):
            return  # PyTorch writes this op in Python.
        expected = self.eager(case)
        derived = case.info.kind != "main"
        if derived and (isinstance(expected.error, TypeError) or declines(expected.results)):
            return  # This form has another signature.
        if case.info.kind == "alias" and expected.error:
            return
        if expected.error and case.info.path.startswith("aten.") and not fits_a_signature(case):
            return  # For this, torch.ops raises RuntimeError where the rest of torch has TypeError.
        trace, actual = traced(case.info, case.sample.materialize())
        optional = case.sample.variant in ("near-miss", "edge", "random") or "rare" in case.tags
        if optional and isinstance(actual.error, tm.UnsupportedError):
            return
        if expected.error and trace and self.rejects_values(case, expected.error):
            if case.sample.variant != "near-miss":
                detail = f"give the tensors a domain: eager raises {summary(expected.error)}"
                self.note(case, Mismatch("domain", detail))
            return
        if self.note(case, self.compare(case, actual, expected, DATA)):
            return
        if compare(case.info, actual, expected, (*DATA, *LAYOUT)):
            return  # The results are excused, and are not even alike in shape.
        if expected.error:
            if (
                not derived
                and case.sample.variant != "near-miss"
                and case.info._form.is_valid(case.spec)
            ):
                hint = "; say so with .Numbers" if case.sample.variant.startswith("number") else ""
                detail = f"tm.torch accepts it, and eager raises {summary(expected.error)}{hint}"
                self.note(case, Mismatch("accepted", detail))
            self.note(case, self.escape(case))
        elif "rare" not in case.tags and case.sample.variant != "near-miss":
            mismatch = self.compare(case, replayed(trace, case.sample), expected, AUTOGRAD)
            if mismatch and mismatch.check not in DATA:
                mismatch = Mismatch("run", str(mismatch))
            self.note(case, mismatch)

    def check_nested(self, case):
        """Components are laid out in our own way, so only a run can be compared."""
        run = executor_function(case.info.torch_reference)
        actual = observe(call_of(run), case.sample.materialize())
        self.note(case, self.compare(case, actual, self.eager(case), LAYOUT))

    def check_lower_layer(self, case):
        """A prim or clang op computes what its meta function says, and what its like does."""
        if not case.info._form.is_valid(case.spec):
            return
        if "rare" in case.tags or case.sample.variant == "near-miss":
            return
        trace, inferred = traced(case.info, case.sample.materialize())
        if trace is None:
            self.note(case, Mismatch("raised", summary(inferred.error)))
            return
        with self.watch.eager():
            actual = replayed(trace, case.sample)
        if actual.error:
            self.note(case, Mismatch("run", summary(actual.error)))
            return
        self.note(case, self.compare(case, inferred, actual, (*DATA, *AUTOGRAD)))
        if like := case.info._facts.like:
            path = f"torch.{like}" if like.partition(".")[0] not in ("Tensor", "aten") else like
            expected = self.eager(case, eager_function(path))
            if not expected.error:
                self.note(case, self.compare(case, actual, expected, LAYOUT))

    def other_sizes(self, sizes):
        """Changes of size, each with whether it is an ordinary one."""
        yield {}, False
        yield {size: size + 1 for size in sizes}, True
        yield {size: size * 2 for size in sizes[:1]}, True
        for small in (0, 1):
            for size in sizes if self.plan.effort is None else [self.random.choice(sizes)]:
                yield {size: small}, False

    def check_symbolic(self, case):
        arguments = case.spec.arguments(case.spec.proxies(True), list, True, True)
        trace, outcome = traced(case.info, arguments)
        if isinstance(outcome.error, tm.DataDependentError) or self.eager(case).error:
            return
        if trace is None:
            self.note(case, Mismatch("raised", summary(outcome.error)))
            return
        guards = [str(guard) for guard in trace.guards]
        self.result.symbolic_traces += 1
        self.result.guards += len(guards)
        if len(guards) > MAX_GUARDS:
            self.note(case, Mismatch("guards", f"{len(guards)} guards: {'; '.join(guards)}"))
        counted = len(outcome.results) <= 1 and not self.excuses(case, "guards")
        for changes, ordinary in self.other_sizes(case.sample.sizes):
            sample = case.sample.resized(changes)
            other = sample and Case(case.info, sample, symbolic=True)
            if not other or other.is_waived():
                continue
            expected, actual = self.eager(other), replayed(trace, sample)
            refused = isinstance(actual.error, tm.GuardError) and bool(changes)
            if ordinary and counted and not expected.error:
                self.refusals.append(actual.error if refused else None)
            if refused or (expected.error and self.rejects_values(other, expected.error)):
                continue
            if mismatch := self.compare(other, actual, expected, (*LAYOUT, "error-type")):
                self.note(
                    other, Mismatch(mismatch.check, f"traced on {case.sample}: {mismatch.detail}")
                )

    def check(self, case):
        if not self.watch.begin(case) or not has_data(case.sample):
            return
        self.result.calls += 1
        if self.info.family == "nested":
            self.check_nested(case)
        elif case.symbolic:
            self.check_symbolic(case)
        elif self.info.layer == "torch":
            self.check_torch(case)
        else:
            self.check_lower_layer(case)

    def check_refusals(self):
        if self.refusals and all(self.refusals):
            self.note_op("guards", f"no symbolic trace holds at other sizes: {self.refusals[0]}")

    def check_waivers(self):
        """Each is spelt right, and its call still shows the difference that it excuses."""
        for waiver in waivers(self.info):
            fault = waiver.fault()
            if not fault and waiver.call:
                checker = Checker(self.info, Plan(None), self.watch, enforced=waiver.check)
                checker.check(waiver.case())
                checker.check_refusals()
                if all(finding.check != waiver.check for finding in checker.result.findings):
                    fault = f"it is stale: {waiver.case()} passes this check"
            if fault:
                self.note_op("waiver", f"{waiver.tags!r}: {fault}")

    def run(self):
        self.check_written()
        self.check_errors()
        self.check_waivers()
        for case in cases(self.info, self.plan):
            self.check(case)
        self.check_refusals()
        return self.result
