"""An agent sends the same tools and the same history on every turn, so rulings on them are remembered."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

from firewall.pipeline.exchange import Exchange

Ruling = TypeVar("Ruling")

_SECONDS = 600
_BYTES = 16 * 2**20


class Memo(Generic[Ruling]):
    """A ruling holds for one key and caller under one version of its policy, until a rule expires."""

    def __init__(self, bytes_of: Callable[[Ruling], int]) -> None:
        self._bytes_of = bytes_of
        self._rulings: LRUCache[Hashable, tuple[Ruling, float, int]] = LRUCache(_BYTES, lambda entry: entry[2])
        self._lock = threading.Lock()

    def get(self, exchange: Exchange, question: Hashable, rule_on: Callable[[], Ruling]) -> Ruling:
        key, now = (exchange.standing(), question), exchange.clock()
        with self._lock:
            entry = self._rulings.get(key)
        if entry is None or entry[1] <= now:
            failures = exchange.facts.failures
            ruling = rule_on()
            valid_until = min(now + _SECONDS, exchange.subject.policy.next_expiry_after(now))
            entry = ruling, valid_until, self._bytes_of(ruling)
            # A lookup that failed is asked again on the next turn.
            if entry[2] <= _BYTES and exchange.facts.failures == failures:
                with self._lock:
                    self._rulings[key] = entry
        return entry[0]
