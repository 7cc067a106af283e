"""What help() says of the prims. scripts/prim_reference.py writes the texts."""

from __future__ import annotations

import functools
import json
from pathlib import Path


@functools.cache
def _texts() -> dict[str, str]:
    texts: dict[str, str] = json.loads(Path(__file__).with_name("prim_reference.json").read_bytes())
    return texts


def reference_of(path: str) -> str | None:
    return _texts().get(path)
