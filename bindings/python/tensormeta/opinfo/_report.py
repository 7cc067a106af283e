"""What a sweep found."""

from __future__ import annotations

import dataclasses
import json
import os
import pathlib
from typing import Any, TypeVar

_FORMAT_VERSION = 1
_FAILURES_SHOWN = 40

_Record = TypeVar("_Record", "Failure", "Report")


@dataclasses.dataclass(frozen=True)
class Failure:
    """One way in which an op differs from eager, shown by the simplest call that was found."""

    name: str
    """The name of the OpInfo."""
    check: str
    """One of `CHECKS`."""
    detail: str
    call: str
    """The arguments, in the notation that `OpInfo.parse` reads."""
    reproducer: str
    """A script that calls a function named `executor`, and asserts that it agrees with eager."""
    count: int
    """The number of the op's calls that failed this check."""
    dtypes: tuple[str, ...]
    """The dtypes of those calls."""
    variants: tuple[str, ...]
    """Their variants."""

    def __str__(self) -> str:
        return (
            f"{self.name}({self.call})\n"
            f"    {self.check}: {self.detail}\n"
            f"    {_counted(self.count, 'call')}: {_some(self.variants)} in {_some(self.dtypes)}"
        )


@dataclasses.dataclass(frozen=True)
class Report:
    """The result of `sweep`."""

    total: int
    """The number of calls that were compared."""
    failures: list[Failure]
    skipped: int
    """Calls that the executor declined, or that eager does not judge as the OpInfo does."""
    ops: int
    seed: int
    device: str

    @property
    def failed(self) -> int:
        """The number of calls that differed from eager."""
        return sum(failure.count for failure in self.failures)

    def to_json(self) -> str:
        return json.dumps({"version": _FORMAT_VERSION, **dataclasses.asdict(self)}, indent=2)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the report as JSON."""
        pathlib.Path(path).write_text(self.to_json() + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        """Reads what `save` wrote."""
        try:
            fields = json.loads(pathlib.Path(path).read_bytes())
            version = fields["version"]
            if version == _FORMAT_VERSION:
                failures = [_built(Failure, failure) for failure in fields["failures"]]
                return dataclasses.replace(_built(cls, fields), failures=failures)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not the report of a sweep: {error!r}") from None
        raise ValueError(
            f"{path} is a report of version {version!r}, and this tensormeta reads version "
            f"{_FORMAT_VERSION}"
        )

    def __str__(self) -> str:
        lines = [str(failure) for failure in self.failures[:_FAILURES_SHOWN]]
        if len(self.failures) > _FAILURES_SHOWN:
            lines.append(f"... and {len(self.failures) - _FAILURES_SHOWN} more in .failures")
        last = f"{_counted(self.total, 'call')} of {_counted(self.ops, 'op')}: "
        if self.failures:
            names = {failure.name for failure in self.failures}
            last += f"{self.failed} failed, in {_counted(len(names), 'op')}"
        else:
            last += "all agree with eager"
        return "\n".join([*lines, last + (f"; {self.skipped} skipped" if self.skipped else "")])


def _built(cls: type[_Record], fields: dict[str, Any]) -> _Record:
    values = (fields[field.name] for field in dataclasses.fields(cls))
    arguments: list[Any] = [tuple(x) if isinstance(x, list) else x for x in values]
    return cls(*arguments)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _some(names: tuple[str, ...], limit: int = 4) -> str:
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
