"""How a command fails."""


class CommandError(Exception):
    """The command was understood, and failed."""

    exit_code = 1


class UsageError(CommandError):
    """The command line, or a file that it names, is wrong."""

    exit_code = 2


def one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())
