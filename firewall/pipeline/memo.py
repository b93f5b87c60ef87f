"""An agent sends the same tools and the same history on every turn, so rulings on them are remembered."""

# Nested functions would otherwise build their annotations on every request.
from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from firewall.pipeline.exchange import Exchange

Ruling = TypeVar("Ruling")

_SECONDS = 600
_BYTES = 16 * 2**20


class Memo(Generic[Ruling]):
    """A ruling holds for one standing (key, policy version, caller and spent caps), until a rule expires.

    It is asked once for each result of a history, so it is a plain dict that is emptied when full: an LRU cache and
    its lock would cost more than the rest of a hit.
    """

    def __init__(self, bytes_of: Callable[[Ruling], int]) -> None:
        self._bytes_of = bytes_of
        self._rulings: dict[Hashable, tuple[Ruling, float]] = {}
        self._bytes = 0

    def of(self, exchange: Exchange) -> Callable[[Hashable, Callable[[], Ruling]], Ruling]:
        """Gives the ruling on a question, making it if need be."""
        standing, now, facts = exchange.standing(), exchange.clock(), exchange.facts

        def recall(question: Hashable, rule_on: Callable[[], Ruling]) -> Ruling:
            entry = self._rulings.get((standing, question))
            if entry and now < entry[1]:
                return entry[0]
            failures, ruling = facts.failures, rule_on()
            # A lookup that failed is asked again on the next turn.
            if facts.failures == failures:
                valid_until = min(now + _SECONDS, exchange.subject.policy.next_expiry_after(now))
                self._keep((standing, question), ruling, valid_until)
            return ruling

        return recall

    def _keep(self, key: Hashable, ruling: Ruling, valid_until: float) -> None:
        size = self._bytes_of(ruling)
        if size <= _BYTES:
            if self._bytes + size > _BYTES:
                self._rulings, self._bytes = {}, 0
            self._rulings[key] = ruling, valid_until
            self._bytes += size
