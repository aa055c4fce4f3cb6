"""What a process keeps in memory between requests."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_memories: list[dict[Any, Any]] = []


def register_cache(memory: dict[Any, Any]) -> None:
    _memories.append(memory)


def clear_caches() -> None:
    for memory in _memories:
        memory.clear()


class VersionedCache(Generic[Value]):
    """The latest version of a few costly things. One thread builds a new version, and only its users wait."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: OrderedDict[Hashable, tuple[Hashable, Value]] = OrderedDict()
        self._locks = [threading.Lock() for _ in range(size)]
        register_cache(self._kept)

    def get(self, key: Hashable, version: Hashable, build: Callable[[], Value]) -> Value:
        kept = self._kept.get(key)
        if kept is None or kept[0] != version:
            with self._lock(key):
                kept = self._kept.get(key)
                if kept is None or kept[0] != version:
                    kept = self._kept[key] = version, build()
                    self._kept.move_to_end(key)
                    if len(self._kept) > self._size:
                        self._kept.popitem(last=False)
        return kept[1]

    def get_or_last(self, key: Hashable, version: Hashable, build: Callable[[], Value]) -> Value:
        """While another thread builds, the version before."""
        kept = self._kept.get(key)
        return kept[1] if kept and self._lock(key).locked() else self.get(key, version, build)

    def _lock(self, key: Hashable) -> threading.Lock:
        return self._locks[hash(key) % self._size]
