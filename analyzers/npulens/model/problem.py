"""What went wrong with an input, or what the user should know before trusting a result."""

from pathlib import Path

from msgspec import Struct

from npulens.model.message import Argument, Message


class Problem(Struct, frozen=True):
    file: str
    message: Message
    line: int | None = None


def problem(file: Path | str, message_id: str, /, **args: Argument) -> Problem:
    return Problem(str(file), Message(message_id, args))


def os_problem(file: Path | str, error: OSError) -> Problem:
    return problem(error.filename or file, "input.unreadable", cause=error.strerror or str(error))


class BadInput(Exception):
    """Nothing could be made of an input."""

    def __init__(self, cause: Problem) -> None:
        super().__init__(cause)
        self.problem = cause


def problem_of(file: Path | str, error: BadInput | OSError) -> Problem:
    """`file` is named where the error has no problem of its own."""
    return error.problem if isinstance(error, BadInput) else os_problem(file, error)
