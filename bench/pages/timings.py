"""The pages, filters and background work that are timed."""

import statistics
import time
from collections.abc import Callable
from functools import partial

from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from bench.pages import seeding
from bench.pages.seeding import RARE_TOOL
from firewall import event_ids
from firewall.models import Event, Key, PendingCount, Policy
from firewall.services import rollups
from firewall.services.events.filters import EventFilter
from firewall.services.policies.loading import compiled
from firewall.services.replay import simulations
from workspaces.models import Membership

ROUNDS = 5
PENDING_ROWS = 20_000


def run(events: int, only: str) -> None:
    if Membership.objects.exclude(user__email=seeding.EMAIL).exists():
        raise SystemExit("This database is in use. Give the benchmark an empty one.")
    if not Membership.objects.exists():
        wall, cpu = _timed(partial(seeding.seed, events))
        print(f"Seeded in {wall:.0f} s ({cpu:.0f} s of CPU)")
    actor, policy = Membership.objects.get(), Policy.objects.get()
    client = Client(SERVER_NAME="localhost")
    client.force_login(actor.user)
    print(f"{Event.objects.count():,} events on {connection.vendor}; the median of {ROUNDS}, after a first visit")
    print(f"{'':<62}{'first':>8}{'wall ms':>8}{'CPU ms':>8}{'queries':>8}")
    for path in _paths(policy):
        if only in path:
            _time_page(client, path, f"/w/{actor.workspace_id}/")
    if only in "simulate":
        _time_simulate(actor, policy)
    if only in "roll-up":
        _time_roll_up()


def _paths(policy: Policy) -> list[str]:
    rules, key_id = compiled(policy).policy.rules, Key.objects.earliest("id").pk
    oldest = Event.objects.earliest("id")
    filters = [
        "",
        *("verdict=deny", "verdict=mask", "surface=egress", "shadow_verdict=deny", "exclude_is_offer=true"),
        *(f"tool_name={glob}" for glob in ("shell.exec", RARE_TOOL, "*.export_all", "crm.*", "*nothing*")),
        *(f"rule_id={rules[20].id}", f"rule_id={rules[-1].id}", f"key_id={key_id}", f"key_id={key_id}&surface=egress"),
        *("user=user7@example.com", "user=rare@example.com", "run_id=run_3", "request_id=req_3"),
        *(f"user=user7@example.com&{more}" for more in ("verdict=deny", f"tool_name={RARE_TOOL}", "run_id=run_7")),
        *("until=80d", "until=80d&verdict=deny", "q=northern", "q=nowhere&since=24h", "q=nowhere", "model=none"),
        "q=nowhere&verdict=deny",
    ]
    return [
        *(f"events?{query}" for query in filters),
        f"events/{oldest.public_id}",
        *(f"overview?since={since}" for since in ("1h", "24h", "7d", "30d", "90d")),
        *("tools", "tools?q=export&coverage=gap", f"tools/allow-list/{key_id}"),
        *(f"policies/{policy.pk}{tab}" for tab in ("", "/test", "/simulate", "/shadow", "/shadow?since=90d")),
        *(f"/api/workspace/firewall/{route}" for route in ("events", "events/aggregate", "discovered-tools")),
    ]


def _time_page(client: Client, path: str, base: str) -> None:
    def visit() -> None:
        status = client.get(path if path.startswith("/") else base + path).status_code
        assert status == 200, (path, status)

    with CaptureQueriesContext(connection) as queries:
        first, _ = _timed(visit)
        count = len(queries)
    wall, cpu = map(statistics.median, zip(*(_timed(visit) for _ in range(ROUNDS)), strict=True))
    print(f"{path:<62}{first * 1000:>8.0f}{wall * 1000:>8.0f}{cpu * 1000:>8.0f}{count:>8}", flush=True)


def _time_simulate(actor: Membership, policy: Policy) -> None:
    def replay() -> None:
        simulations.start(compiled(policy).policy, EventFilter(), actor=actor)
        while simulations.advance_one():
            pass

    wall, cpu = _timed(replay)
    report = simulations.report_of(simulations.visible_to(actor).latest("id"))
    print(f"Simulate: {report.total / wall:,.0f} events a second ({report.total / cpu:,.0f} a second of CPU)")


def _time_roll_up() -> None:
    """One pending row an event, the most that the gateway leaves. It is undone, so the folder stays as it was."""
    now = event_ids.first_id_at(timezone.now())
    events = Event.objects.order_by("-id").values_list("workspace_id", "group_id")[:PENDING_ROWS]
    with transaction.atomic():
        rows = PendingCount.objects.bulk_create(
            PendingCount(workspace_id=workspace_id, group_id=group_id, first_event_id=now, last_event_id=now, count=1)
            for workspace_id, group_id in events
        )
        wall, cpu = _timed(partial(rollups.roll_up, seconds=600))
        transaction.set_rollback(True)
    print(f"Roll-up: {len(rows) / wall:,.0f} pending rows a second ({len(rows) / cpu:,.0f} a second of CPU)")


def _timed(action: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    return time.perf_counter() - wall, time.process_time() - cpu
