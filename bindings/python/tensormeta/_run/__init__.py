"""Runs traces with torch."""

from . import _autograd as _autograd
from . import prims as prims  # Fills the table of implementations.
