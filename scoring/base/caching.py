"""In-memory caches that a process keeps between requests."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_caches: list[dict[Any, Any]] = []


def register_cache(cache: dict[Any, Any]) -> None:
    """Have `clear_caches` empty this dictionary."""
    _caches.append(cache)


def clear_caches() -> None:
    """Empty every registered cache. Tests need it, since their ids repeat from one to the next."""
    for cache in _caches:
        cache.clear()


class VersionedCache(Generic[Value]):
    """Holds the latest version of a few costly values. One thread builds each, and only its readers wait."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, tuple[Hashable, Value]] = OrderedDict()
        self._locks = [threading.Lock() for _ in range(size)]
        register_cache(self._entries)

    def get(self, key: Hashable, version: Hashable, build: Callable[[], Value]) -> Value:
        entry = self._entries.get(key)
        if entry is None or entry[0] != version:
            with self._lock(key):
                entry = self._entries.get(key)
                if entry is None or entry[0] != version:
                    entry = self._entries[key] = version, build()
                    self._entries.move_to_end(key)
                    if len(self._entries) > self._size:
                        self._entries.popitem(last=False)
        return entry[1]

    def get_or_last(self, key: Hashable, version: Hashable, build: Callable[[], Value]) -> Value:
        """Like `get`, but return the previous version while another thread is building."""
        entry = self._entries.get(key)
        return entry[1] if entry and self._lock(key).locked() else self.get(key, version, build)

    def _lock(self, key: Hashable) -> threading.Lock:
        return self._locks[hash(key) % self._size]
