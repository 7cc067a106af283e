"""The generator, which is written in C++."""

from typing import Any

from tensormeta import _core

generator: Any = vars(_core)["opinfo"]
