"""Several rankings as one."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def in_turn(rankings: Iterable[Iterable[T]]) -> list[T]:
    """The first of each, then the second of each, and so on."""
    rows = zip_longest(*rankings)
    return [item for row in rows for item in row if item is not None]
