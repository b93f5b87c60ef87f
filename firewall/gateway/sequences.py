"""Counting a call towards sequences. The check and the count share one lock, so a rate limit is exact on any node."""

from functools import partial

from django.db import connection, transaction

from firewall.engine.limits import Watch
from firewall.gateway import orm
from firewall.gateway.batching import Batcher
from firewall.models import CountedCall
from firewall.pipeline.exchange import Exchange
from firewall.pipeline.records import digest
from firewall.pipeline.rulings import Ruling

_TABLE = CountedCall._meta.db_table
_NTH = f"SELECT microseconds FROM {_TABLE} WHERE counter = %s AND microseconds > %s ORDER BY 1 LIMIT 1 OFFSET %s"
_LOCK = "SELECT pg_advisory_xact_lock(run) FROM unnest(%s::bigint[]) AS run"
_ADD = f"INSERT INTO {_TABLE} (counter, microseconds) VALUES (%s, %s)"


class Sequences:
    """The calls that are waiting are counted in one transaction."""

    def __init__(self) -> None:
        self._batcher: Batcher[_Count, None] = Batcher(lambda counts: orm.in_thread(partial(_settle, counts)))

    async def count(self, exchange: Exchange, ruling: Ruling, *, approved: bool = False) -> None:
        """Overrule a call that completes a sequence, and count one that passes. An `approved` one is not held again."""
        if ruling.watch and (ruling.watch.rules or ruling.passes or ruling.call.hosted):
            await self._batcher.submit(_Count(exchange, ruling, ruling.watch, approved))


class _Count:
    """One call, and the history of its run."""

    def __init__(self, exchange: Exchange, ruling: Ruling, watch: Watch, approved: bool) -> None:
        self.run = digest([exchange.subject.key_id, exchange.run_id])
        self._clock, self._ruling, self._watch, self._approved = exchange.clock, ruling, watch, approved

    def check_and_add(self) -> None:
        ruling, watch, now = self._ruling, self._watch, self._clock()
        completed = [rule for rule in watch.completed(self, now) if not self._approved or rule.verdict == "deny"]
        ruling.decision = watch.applied(ruling.decision, completed)
        if ruling.passes or ruling.call.hosted:
            with connection.cursor() as cursor:
                cursor.executemany(_ADD, [(self._counter(step, watch.surface), int(now * 1e6)) for step in watch.steps])

    def nth(self, step: str, surface: str, count: int, *, since: float, after: int) -> int | None:
        with connection.cursor() as cursor:
            cursor.execute(_NTH, [self._counter(step, surface), max(after, int(since * 1e6)), count - 1])
            row = cursor.fetchone()
        return row[0] if row else None

    def _counter(self, step: str, surface: str) -> int:
        return digest([self.run, step, surface])


def _settle(counts: list[_Count]) -> None:
    with transaction.atomic():
        # On SQLite the transaction is the lock. In order, so that two nodes cannot deadlock.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(_LOCK, [sorted({count.run for count in counts})])
        for count in counts:
            count.check_and_add()
