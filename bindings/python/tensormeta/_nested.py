"""Pickles refer to this name."""

from ._proxies.nested import ragged

__all__ = ["ragged"]
