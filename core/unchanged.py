"""Skipping what has not changed, where thousands of items stay the very same objects.

A key press changes one target. These find it several times quicker than a loop in Python does.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, compress, count, repeat
from operator import is_not
from typing import Generic, TypeVar

K = TypeVar("K")
T = TypeVar("T")
V = TypeVar("V")


def new_values(now: Mapping[K, T], was: Mapping[K, T]) -> list[T]:
    """Return the values that `was` lacks. An object must have the same key in both."""
    moved = compress(now, map(is_not, now.values(), chain(was.values(), repeat(None))))
    return [now[key] for key in moved if was.get(key) is not now[key]]


class ForEach(Generic[T, V]):
    """Maps a function over items, but for those that it had in the same place the last time."""

    def __init__(self, make: Callable[[T], V]) -> None:
        self._make = make
        self._items: Sequence[T] = ()
        self._made: list[V] = []

    def __call__(self, items: Sequence[T]) -> list[V]:
        made = self._made[: len(items)]
        for index in compress(count(), map(is_not, items, self._items)):
            made[index] = self._make(items[index])
        made += map(self._make, items[len(made) :])
        self._items, self._made = tuple(items), made
        return made
