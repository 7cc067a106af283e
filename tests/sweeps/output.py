"""Prints findings briefly: one example of each kind, with the tags of those like it."""

import re


def describe(result, verbose=False):
    groups = {}
    for i, finding in enumerate(result.findings):
        # Findings that differ only in their numbers, dtypes and operands are of one kind.
        gist = re.sub(r"\(.*\): |\[[^]]*\]|'\w+'|\b[a-z]*-?\d[\w.+-]*|\bbool\b", "", finding.detail)
        loose = finding.check in ("values", "mutation", "strides", "shape")
        groups.setdefault(i if verbose else (finding.check, "" if loose else gist), []).append(
            finding
        )
    lines = []
    for findings in list(groups.values())[: None if verbose else 6]:
        first = findings[0]
        lines.append(f"  {first.call}  {' '.join(first.tags)}\n    {first.check}: {first.detail}")
        if len(findings) > 1:
            tags = dict.fromkeys(tag for finding in findings[1:] for tag in finding.tags)
            lines.append(f"    and {len(findings) - 1} more: {' '.join(tags)}")
    if not verbose and len(groups) > 6:
        lines.append(f"  and {len(groups) - 6} more kinds")
    return "\n".join([f"{result.name}: {len(result.findings)} of {result.calls} calls", *lines])


def totals(results):
    calls = sum(result.calls for result in results)
    guards = sum(result.guards for result in results)
    traces = sum(result.symbolic_traces for result in results)
    return f"{len(results)} ops, {calls} calls; {guards} guards in {traces} symbolic traces"
