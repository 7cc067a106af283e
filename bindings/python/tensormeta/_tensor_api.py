"""Pickles refer to this name."""

from ._proxies.tensor_api import _unpickle

__all__ = ["_unpickle"]
