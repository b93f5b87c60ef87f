"""Every event, for a reader that comes back for more.

An event's id is chosen before its commit, by one of several clocks, so a reader who resumed from the highest id seen
would miss some. The feed follows the roll-up instead, which meets each commit once. An event that commits late can
lie inside an earlier stretch too, and may then be read twice.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.db import connection

from firewall.models import Event, FeedStretch
from firewall.services.events.groups import Group
from firewall.services.events.records import EventRecord, load_records
from firewall.services.events.tallies import Count

_POSTGRES_LOCK = 0x66656564


class Position(NamedTuple):
    """All before this stretch has been read, and of the stretch itself, the events up to this one."""

    stretch: int = 0
    event: int = 0


def add(counts: Iterable[Count], groups: Mapping[int, Group]) -> None:
    """Call it last in the roll-up's transaction: other roll-ups wait from here until that commits."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_POSTGRES_LOCK])
    FeedStretch.objects.bulk_create(
        FeedStretch(
            workspace_id=groups[count.group_id].workspace_id,
            group_id=count.group_id,
            first_event_id=count.first_event_id,
            last_event_id=count.last_event_id,
        )
        for count in sorted(counts, key=lambda count: count.first_event_id)
    )


def read(workspace_id: int, start: Position, *, limit: int) -> tuple[list[EventRecord], Position]:
    """The next events, oldest first, and where to go on from."""
    ids: list[int] = []
    position = start
    for stretch in FeedStretch.objects.filter(workspace_id=workspace_id, id__gte=start.stretch).order_by("id")[:limit]:
        ids += _event_ids(stretch, start.event if stretch.pk == start.stretch else 0, limit - len(ids))
        is_cut = len(ids) == limit and ids[-1] < stretch.last_event_id
        position = Position(stretch.pk, ids[-1]) if is_cut else Position(stretch.pk + 1)
        if len(ids) == limit:
            break
    return load_records(workspace_id, ids)[::-1], position


def _event_ids(stretch: FeedStretch, after: int, limit: int) -> list[int]:
    if stretch.first_event_id == stretch.last_event_id:
        return [stretch.first_event_id]
    bounds = max(stretch.first_event_id, after + 1), stretch.last_event_id
    events = Event.objects.filter(group_id=stretch.group_id, id__range=bounds)
    return list(events.order_by("id").values_list("id", flat=True)[:limit])
