"""Runs traces with torch."""

from . import prims as prims  # Fills the table of implementations.
