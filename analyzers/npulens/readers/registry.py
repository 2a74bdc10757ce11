"""Finds the readers of this package."""

import importlib
import pkgutil
from functools import cache

from npulens import readers
from npulens.readers.reader import OnUse, Reader


@cache
def all_readers() -> dict[str, Reader]:
    names = [module.name for module in pkgutil.iter_modules(readers.__path__)]
    modules = [importlib.import_module(f"{readers.__name__}.{name}") for name in names]
    return {module.READER.kind: module.READER for module in modules if hasattr(module, "READER")}


def load_readers() -> None:
    """For a process that will last: what it imports later may be of a newer release."""
    for reader in all_readers().values():
        if isinstance(reader.read, OnUse):
            importlib.import_module(reader.read.module)
