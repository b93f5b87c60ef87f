"""What a policy would have done, had it and all its rules been enforcing."""

from collections import Counter
from datetime import datetime

from django.db.models import Count, Max
from msgspec import Struct

from firewall import event_ids
from firewall.services.events.filters import EventFilter, by_group
from firewall.services.events.groups import SHADOW_VERDICTS, load_groups


class Shadowed(Struct):
    tool_name: str
    shadow_verdict: str
    rule_id: int | None
    rule_label: str
    count: int = 0
    last_event_id: int = 0

    @property
    def last_seen(self) -> datetime:
        return event_ids.time_of(self.last_event_id)


class ShadowReport(Struct, frozen=True):
    by_verdict: Counter[str]
    # Commonest first.
    rows: list[Shadowed]


def shadow_report(workspace_id: int, policy_id: int, first_id: int = 0) -> ShadowReport:
    wanted = EventFilter({"policy_id": [policy_id], "shadow_verdict": [*SHADOW_VERDICTS]}, first_id=first_id)
    sums = list(by_group(workspace_id, wanted).values_list("group_id").annotate(Count("id"), Max("id")))
    groups = load_groups([group_id for group_id, _, _ in sums])
    rows: dict[tuple[str, str, int | None], Shadowed] = {}
    by_verdict: Counter[str] = Counter()
    for group_id, events, last_id in sorted(sums, key=lambda row: -row[2]):
        group = groups[group_id]
        by_verdict[group.shadow_verdict] += events
        for tool in group.tools:
            key = (tool.tool_name, group.shadow_verdict, tool.rule_id)
            rows.setdefault(key, Shadowed(*key, tool.rule_label, last_event_id=last_id)).count += events
    return ShadowReport(by_verdict, sorted(rows.values(), key=lambda row: (-row.count, row.tool_name)))
