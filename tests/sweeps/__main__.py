"""Checks ops against eager PyTorch. From the project's root:

python -m tests.sweeps add 'linalg.*'    # by name or pattern
python -m tests.sweeps -f reductions     # by family, with what its OpInfos leave unreached
"""

import argparse
import fnmatch
import pathlib
import sys

from tensormeta.opinfo._native import generator

from .cases import Plan, parse_effort
from .coverage import unreached_checks, unsampled_ops
from .output import describe, totals
from .workers import check_ops


def print_unreached(families):
    def wanted(family):
        return not families or any(fnmatch.fnmatch(family, pattern) for pattern in families)

    if ops := [path for path, family in unsampled_ops() if wanted(family)]:
        print("Overloads that no sample reaches:", *ops)
    lines = {}
    for site in unreached_checks()[1]:
        file, _, line = site.partition(":")
        if wanted(pathlib.Path(file).stem):
            lines.setdefault(file, []).append(line)
    for file, numbers in lines.items():
        print(f"Checks that no error input reaches: {file}:{','.join(numbers)}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="names of OpInfos, or patterns")
    parser.add_argument("-f", "--family", nargs="+", default=[], help="stems of files, or patterns")
    parser.add_argument("-e", "--effort", type=parse_effort, default=1, help="a multiple, or 'all'")
    parser.add_argument("-s", "--seed", type=int, default=0)
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("-v", "--verbose", action="store_true", help="print every finding")
    parser.add_argument("--unreached", action="store_true", help="only list what is not reached")
    options = parser.parse_args()
    if options.unreached:
        print_unreached(options.family)
        return 0

    names = [
        name
        for name, family in generator.names()
        if not (options.names or options.family)
        or any(fnmatch.fnmatchcase(name, pattern) for pattern in options.names)
        or any(fnmatch.fnmatchcase(family, pattern) for pattern in options.family)
    ]
    if not names:
        parser.error("no OpInfo matches")
    results = []
    for result in check_ops(names, Plan(options.effort, options.seed), options.jobs):
        results.append(result)
        if result.findings:
            print(describe(result, options.verbose), flush=True)
    if options.family:
        print_unreached(options.family)
    failed = [result.name for result in results if result.findings]
    print(f"{len(results) - len(failed)} pass: {totals(results)}")
    if failed:
        print("Failed:", *failed)
    return int(bool(failed))


sys.exit(main())
