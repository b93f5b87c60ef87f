"""The tail of the log that no roll-up holds yet. Readers add it, so their counts are never behind."""

from django.db.models import Max, Min, Sum

from firewall.models import PendingCount
from firewall.services.events.groups import Group, load_groups
from firewall.services.events.tallies import Count


def pending_tail(workspace_id: int) -> tuple[list[Count], dict[int, Group]]:
    """One count for each group, and the groups. Read it in one `snapshot` with the roll-ups that it completes."""
    rows = PendingCount.objects.filter(workspace_id=workspace_id).values_list("group_id")
    counts = [Count(*row) for row in rows.annotate(Min("first_event_id"), Max("last_event_id"), Sum("count"))]
    groups = load_groups([count.group_id for count in counts])
    return [count for count in counts if count.group_id in groups], groups
