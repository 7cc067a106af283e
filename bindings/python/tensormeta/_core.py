"""Stands for the native module, which Python prefers to this file once it is built."""

raise ImportError(
    "tensormeta's native module is not built for this version of Python: run `./dev build`, or "
    "`pip install .`"
)
