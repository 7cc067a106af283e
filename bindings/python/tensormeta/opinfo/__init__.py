"""Generated inputs for every op, and sweeps that find where a backend differs from eager PyTorch.

Listing ops and their samples needs no torch. Materializing samples and sweeping do.
"""

from ._compare import CHECKS, Mismatch, compare
from ._info import OpInfo, all, define, get
from ._outcome import Outcome, observe
from ._pytest import parametrize
from ._report import Failure, Report
from ._samples import ErrorInput, Sample
from ._sweep import sweep

__all__ = [
    "CHECKS",
    "ErrorInput",
    "Failure",
    "Mismatch",
    "OpInfo",
    "Outcome",
    "Report",
    "Sample",
    "all",
    "compare",
    "define",
    "get",
    "observe",
    "parametrize",
    "sweep",
]
