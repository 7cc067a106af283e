"""C++ layers depend only downward, and installed headers only on installed headers."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = re.findall(r"^tensormeta_layer\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.M)
INTERNAL = re.compile(r'^#include "(\w+)/(?:internal|src)/', re.M)


@pytest.mark.parametrize("layer", LAYERS)
def test_internal_headers_are_included_from_above_only(layer):
    """The build checks the installed ones, whose folders it gives only to higher layers."""
    visible = set(LAYERS[: LAYERS.index(layer) + 1])
    for file in (*ROOT.glob(f"{layer}/**/*.h"), *ROOT.glob(f"{layer}/**/*.cc")):
        is_installed = file.relative_to(ROOT).parts[1] == "include"
        assert set(INTERNAL.findall(file.read_text())) <= (set() if is_installed else visible), file
