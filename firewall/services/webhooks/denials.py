"""Denials for webhooks, read off the roll-up's counts so that the gateway does nothing for them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from firewall import event_ids
from firewall.models import Key, Webhook
from firewall.models.webhooks import Kind
from firewall.services.events.groups import Group
from firewall.services.events.tallies import Count
from firewall.services.webhooks import webhooks


def announce(counts: Sequence[Count], groups: Mapping[int, Group]) -> None:
    """One message for all the denials of a count. Call it in the transaction that claims the counts."""
    denied = [(count, group) for count in counts if (group := groups[count.group_id]).verdict == "deny"]
    hooks = Webhook.objects.filter(enabled=True, workspace_id__in={group.workspace_id for _, group in denied})
    listening = set(hooks.values_list("workspace_id", flat=True))
    denied = [(count, group) for count, group in denied if group.workspace_id in listening and group.tools]
    key_names = dict(Key.objects.filter(pk__in={group.key_id for _, group in denied}).values_list("pk", "name"))
    news = defaultdict(list)
    for count, group in denied:
        news[group.workspace_id].append(_news(count, group, key_names.get(group.key_id, "")))
    for workspace_id, items in sorted(news.items()):
        webhooks.announce_all(workspace_id, Kind.CALL_DENIED, items)


def _news(count: Count, group: Group, key_name: str) -> webhooks.News:
    tool, event_id = group.tools[0], event_ids.to_public(count.last_event_id)
    facts = {
        "tool_name": tool.tool_name,
        "surface": group.surface,
        "count": count.events,
        "event_id": event_id,
        "key_id": group.key_id,
        "key_name": key_name,
        "policy_id": group.policy_id,
        "rule_id": tool.rule_id,
        "rule_label": tool.rule_label,
        "path": f"/w/{group.workspace_id}/events/{event_id}",
    }
    # An agent offers the same tools on every turn.
    return webhooks.News(facts, topic=str(group.id) if group.surface == "inbound" else "")
