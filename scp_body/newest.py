"""A mapping of bounded size, for what is remembered only for a while."""

from __future__ import annotations

from collections import OrderedDict
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Newest(OrderedDict[K, V]):
    """Keeps the `size` keys that were added last. Setting a key that it has does not make it newer."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def __setitem__(self, key: K, value: V) -> None:
        OrderedDict.__setitem__(self, key, value)
        while len(self) > self.size:
            self.popitem(last=False)
