"""Pickles refer to this name."""

from ._proxies.records import _make

__all__ = ["_make"]
