"""Sweeps PyTorch's meta device, and prints where its answers differ from eager's on the CPU.

python examples/sweep_meta_device.py [OP ...]
"""

import sys

from tensormeta import opinfo

OPS = ["add", "cumsum", "flip", "index_select", "masked_fill", "matmul", "softmax", "sum", "tril"]


def on_meta(info, args, kwargs):
    return info.torch_reference(*args, **kwargs)


report = opinfo.sweep(
    on_meta, sys.argv[1:] or OPS, ["float32"], device="meta", ignore=["error-type"]
)
print(report)
if report.failures:
    print(
        f"\nTo reproduce the first, with `executor = on_meta`:\n\n{report.failures[0].reproducer}"
    )
