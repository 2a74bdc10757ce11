"""Reads the catalogue a section at a time. A command needs a few, and parsing all would take a fifth of its time."""

import re
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

from npulens.reports.language import ENGLISH

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_HEADING = re.compile(r"\n\[([\w-]+)\]\n")


@cache
def section(language: str, name: str) -> dict[str, str]:
    """By whole key. English stands in for a missing entry, but not for the singular of one that is there."""
    own = _entries(language, name)
    return {key: words for key, words in _entries(ENGLISH, name).items() if key.removesuffix("-one") not in own} | own


def section_names(language: str = ENGLISH) -> list[str]:
    return list(_sources(language))


def entries(language: str) -> dict[str, str]:
    """All that a language has of its own."""
    return {key: words for name in section_names(language) for key, words in _entries(language, name).items()}


@cache
def _entries(language: str, name: str) -> dict[str, str]:
    return {f"{name}.{key}": words for key, words in tomllib.loads(_sources(language).get(name, "")).items()}


@cache
def _sources(language: str) -> dict[str, str]:
    """Several files may add to one section."""
    sources = defaultdict[str, str](str)
    for file in (Path(__file__).with_name("catalogue") / language).iterdir():
        parts = _HEADING.split("\n" + file.read_text(encoding="utf-8"))
        for name, source in zip(parts[1::2], parts[2::2], strict=True):
            sources[name] += source + "\n"
    return sources
