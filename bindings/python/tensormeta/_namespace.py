"""Pickles refer to this name."""

from ._proxies.namespace import find

__all__ = ["find"]
