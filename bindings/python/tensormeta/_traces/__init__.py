"""Trace, which joins a recording to its boundary."""
