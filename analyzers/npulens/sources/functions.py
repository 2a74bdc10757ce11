"""Finds the functions of a C-like or a Python file, by its text alone and while it is half typed."""

import re

from msgspec import Struct

_NOT_CODE = re.compile(
    r"""(?ms)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n]){1,4}'|^[ \t]*#(?:\\\n|[^\n])*"""
)
_LEAD = re.compile(r"\s*(?:(?:public|protected|private)\s*:\s*)*")
#: What may stand between a function's parameters and its body. An initialiser list may end in a brace.
_OPENS_FUNCTION = re.compile(r"(?s)\)\s*(?:(?:const|noexcept|override|final|&)\s*)*(?:->[^(){}=]*|:.*)?$")
_GOES_ON = re.compile(r"\s*[,{]")
_DEF = re.compile(r"(\s*)(?:async\s+)?def\s")


class Function(Struct, frozen=True):
    """Lines, counted from 1. Both belong to it."""

    first: int
    last: int


def functions_in(lines: list[str], file_name: str) -> list[Function]:
    """The outermost ones: a lambda or a nested `def` is part of the function around it."""
    return _python(lines) if file_name.endswith((".py", ".pyi")) else _c_like(lines)


def _c_like(lines: list[str]) -> list[Function]:
    code = _NOT_CODE.sub(lambda part: "\n" * part[0].count("\n"), "\n".join(lines))
    found, heading, first, depth, line, counted = [], 0, 0, 0, 1, 0
    for mark in re.finditer(r"[;{}]", code):
        line, counted = line + code.count("\n", counted, mark.start()), mark.start()
        if first:
            depth += {"{": 1, "}": -1}.get(mark[0], 0)
            if not depth and not _GOES_ON.match(code, mark.end()):
                found.append(Function(first, line))
                first = 0
        elif mark[0] == "{" and _OPENS_FUNCTION.search(code[max(heading, mark.start() - 4000) : mark.start()]):
            lead = _LEAD.match(code, heading)
            first, depth = line - code.count("\n", lead.end() if lead else heading, mark.start()), 1
        heading = mark.end()
    return [*found, Function(first, len(lines))] if first else found


def _python(lines: list[str]) -> list[Function]:
    found: list[Function] = []
    indent: int | None = None
    for number, text in enumerate(lines, start=1):
        code = text.lstrip()
        if not code or code.startswith("#"):
            continue
        if indent is not None and (len(text) - len(code) > indent or code.startswith(")")):
            found[-1] = Function(found[-1].first, number)
        elif opening := _DEF.match(text):
            found.append(Function(number, number))
            indent = len(opening[1])
        else:
            indent = None
    return found
