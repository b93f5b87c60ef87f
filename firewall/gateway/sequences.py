"""Counting a call towards sequences. The check and the count share one lock, so a rate limit is exact on any node."""

from functools import partial

from django.db import connection, transaction

from firewall.engine.call import Decision
from firewall.engine.limits import Watch
from firewall.gateway import orm
from firewall.models import CountedCall
from firewall.pipeline.exchange import Exchange
from firewall.pipeline.records import digest
from firewall.pipeline.rulings import Ruling

_TABLE = CountedCall._meta.db_table
_NTH = f"SELECT microseconds FROM {_TABLE} WHERE counter = %s AND microseconds > %s ORDER BY 1 LIMIT 1 OFFSET %s"
_ADD = f"INSERT INTO {_TABLE} (counter, microseconds) VALUES (%s, %s)"


async def count(exchange: Exchange, ruling: Ruling, *, approved: bool = False) -> None:
    """Overrule a call that completes a sequence, and count one that passes. An `approved` one is not held again."""
    if ruling.watch and (ruling.watch.rules or ruling.passes or ruling.call.hosted):
        ruling.decision = await orm.in_thread(partial(_check_and_count, exchange, ruling, ruling.watch, approved))


class _RunHistory:
    def __init__(self, exchange: Exchange) -> None:
        self._run = digest([exchange.subject.key_id, exchange.run_id])

    def lock(self) -> None:
        """SQLite's transaction is the lock."""
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [self._run])

    def nth(self, step: str, surface: str, count: int, *, since: float, after: int) -> int | None:
        with connection.cursor() as cursor:
            cursor.execute(_NTH, [self._counter(step, surface), max(after, int(since * 1e6)), count - 1])
            row = cursor.fetchone()
        return row[0] if row else None

    def add(self, watch: Watch, now: float) -> None:
        with connection.cursor() as cursor:
            cursor.executemany(_ADD, [(self._counter(step, watch.surface), int(now * 1e6)) for step in watch.steps])

    def _counter(self, step: str, surface: str) -> int:
        return digest([self._run, step, surface])


def _check_and_count(exchange: Exchange, ruling: Ruling, watch: Watch, approved: bool) -> Decision:
    history = _RunHistory(exchange)
    with transaction.atomic():
        history.lock()
        now = exchange.clock()
        completed = [rule for rule in watch.completed(history, now) if not approved or rule.verdict == "deny"]
        decision = watch.applied(ruling.decision, completed)
        if decision.passes or ruling.call.hosted:
            history.add(watch, now)
    return decision
