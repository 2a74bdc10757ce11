"""Plain data is held in msgspec's Structs. A dataclass compiles its methods at import, and every command waits."""

from typing import TYPE_CHECKING

__all__ = ["replace"]

# The two do the same. mypy checks the names and types of the fields only for the first.
if TYPE_CHECKING:
    from dataclasses import replace
else:
    from msgspec.structs import replace
