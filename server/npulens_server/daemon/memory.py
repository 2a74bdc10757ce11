"""Keeps a process that lasts from holding on to memory that it has freed."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def give_back_memory() -> None:
    """By itself glibc returns only the end of a heap, so the gaps that each rebuild leaves would add up."""
    if _trim:
        _trim(0)
