"""An event with all that its group says, as pages, the API and exports show it."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from firewall import event_ids
from firewall.engine import jsontext
from firewall.models import Event, Key
from firewall.pipeline.facts import RecordedFacts
from firewall.services.events.groups import Tool, load_groups, outcome_of

NO_FACTS = RecordedFacts()


class _OwnColumns(Struct, frozen=True):
    id: int
    policy_version: int | None
    reason: str
    request_id: str
    run_id: str
    user: str
    caller_role: str
    client_address: str
    model: str
    call_id: str
    destination: str
    arguments: str
    arguments_gaps: str
    facts: str | None


class EventRecord(_OwnColumns, frozen=True):
    verdict: str
    shadow_verdict: str
    surface: str
    is_offer: bool
    policy_id: int | None
    key_id: int
    # None once the key is revoked.
    key_name: str | None
    tools: list[Tool]

    @property
    def public_id(self) -> str:
        return event_ids.to_public(self.id)

    @property
    def time(self) -> datetime:
        return event_ids.time_of(self.id)

    @property
    def outcome(self) -> str:
        return outcome_of(self.verdict, self.shadow_verdict)

    @property
    def denies(self) -> bool:
        """Whether it was refused, or would have been outside shadow mode."""
        return "deny" in (self.verdict, self.shadow_verdict)

    @property
    def tool(self) -> Tool | None:
        """The one tool that was judged. An offer has many, and so none."""
        return self.tools[0] if self.tools and not self.is_offer else None

    @property
    def tool_name(self) -> str:
        return self.tool.tool_name if self.tool else ""

    @property
    def wire_name(self) -> str:
        return self.tool.wire_name if self.tool else ""

    @property
    def rule_id(self) -> int | None:
        return self.tool.rule_id if self.tool else None

    @property
    def rule_label(self) -> str:
        return self.tool.rule_label if self.tool else ""

    @property
    def arguments_value(self) -> Any:
        """The stored arguments as a JSON value; None when there are none."""
        return jsontext.loads(self.arguments)[0] if self.arguments else None

    @property
    def recorded_facts(self) -> RecordedFacts:
        return read_facts(self.facts)


def read_facts(text: str | None) -> RecordedFacts:
    return msgspec.convert(jsontext.loads(text)[0], RecordedFacts) if text else NO_FACTS


def find_event(workspace_id: int, public_id: str) -> EventRecord | None:
    event_id = event_ids.from_public(public_id)
    records = load_records(workspace_id, [] if event_id is None else [event_id])
    return records[0] if records else None


def load_records(workspace_id: int, ids: list[int]) -> list[EventRecord]:
    """Newest first, in four queries however many there are."""
    # The workspace is checked here, not in SQL, where it could tempt the planner away from the primary key.
    own = _OwnColumns.__struct_fields__
    found = Event.objects.filter(id__in=ids).order_by("-id").values_list("workspace_id", "group_id", *own)
    rows = [row for row in found if row[0] == workspace_id]
    groups = load_groups({row[1] for row in rows})
    key_names = Key.names_of(workspace_id, (group.key_id for group in groups.values()))
    return [
        EventRecord(
            **dict(zip(own, row[2:], strict=True)),
            verdict=group.verdict,
            shadow_verdict=group.shadow_verdict,
            surface=group.surface,
            is_offer=group.is_offer,
            policy_id=group.policy_id,
            key_id=group.key_id,
            key_name=key_names.get(group.key_id),
            tools=group.tools,
        )
        for row in rows
        if (group := groups.get(row[1]))
    ]
