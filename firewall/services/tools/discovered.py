"""The tools that a workspace's traffic has shown: what events add to the list, and reading it."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from hashlib import blake2b

import msgspec
from msgspec import Struct

from firewall import event_ids
from firewall.models import DiscoveredTool, ToolDefinition, ToolSighting
from firewall.services import sql
from firewall.services.events.groups import Group
from firewall.services.events.pending import pending_tail
from firewall.services.events.tallies import Count

# Tools beyond this many in a workspace are judged and logged, but not listed.
MAX_TOOLS = 20_000
SURFACES = ("inbound", "response", "mcp", "result", "egress")

_PUBLIC_ID = re.compile(r"tool_([0-7][0-9a-f]{15})")


class SeenTool(Struct, gc=False):
    """A row of `DiscoveredTool`, or an addition to one."""

    id: int
    workspace_id: int
    tool_name: str
    first_event_id: int
    last_event_id: int
    inbound: int = 0
    response: int = 0
    mcp: int = 0
    result: int = 0
    egress: int = 0
    denied: int = 0
    # Filled in by `describe`.
    description: str = ""
    input_schema: str = ""

    @property
    def public_id(self) -> str:
        return f"tool_{self.id:016x}"

    @property
    def surfaces(self) -> dict[str, int]:
        return {surface: count for surface in SURFACES if (count := getattr(self, surface))}

    @property
    def calls(self) -> int:
        return self.response + self.mcp + self.egress

    @property
    def first_seen(self) -> datetime:
        return event_ids.time_of(self.first_event_id)

    @property
    def last_seen(self) -> datetime:
        return event_ids.time_of(self.last_event_id)

    def add(self, surface: str, verdict: str, count: Count) -> None:
        self.first_event_id = min(self.first_event_id, count.first_event_id)
        self.last_event_id = max(self.last_event_id, count.last_event_id)
        setattr(self, surface, getattr(self, surface) + count.events)
        if verdict == "deny":
            self.denied += count.events


class Sighting(Struct, frozen=True, gc=False):
    """A row of `ToolSighting`, without its id."""

    workspace_id: int
    tool_name: str
    wire_name: str
    namespace: str
    server: str
    policy_id: int | None
    key_id: int | None


class Inventory(Struct):
    tools: dict[tuple[int, str], SeenTool] = {}
    sightings: set[Sighting] = set()

    def add(self, counts: Iterable[Count], groups: Mapping[int, Group]) -> None:
        for count in counts:
            group = groups[count.group_id]
            key_id = None if group.policy_id else group.key_id
            for tool in group.tools:
                # A result can come from a tool that is not known.
                if not tool.tool_name:
                    continue
                name = (group.workspace_id, tool.tool_name)
                if name not in self.tools:
                    self.tools[name] = SeenTool(hashed_id(*name), *name, count.first_event_id, count.last_event_id)
                self.tools[name].add(group.surface, tool.verdict, count)
                self.sightings.add(
                    Sighting(*name, tool.wire_name, tool.namespace, tool.server, group.policy_id, key_id)
                )


TOOL_COLUMNS = SeenTool.__struct_fields__[:-2]


def hashed_id(*parts: object) -> int:
    return int.from_bytes(blake2b(msgspec.msgpack.encode(parts), digest_size=8).digest()) >> 1


def id_from_public(public_id: str) -> int | None:
    return int(match[1], 16) if (match := _PUBLIC_ID.fullmatch(public_id)) else None


def inventory(workspace_id: int, tool_id: int | None = None) -> Inventory:
    """All of the workspace's tools, or the one with this id."""
    tools = DiscoveredTool.objects.filter(workspace_id=workspace_id)
    seen = ToolSighting.objects.filter(workspace_id=workspace_id)
    if tool_id is not None:
        # The id implies the sightings' workspace, whose index a planner would choose if it were named.
        tools, seen = tools.filter(id=tool_id), ToolSighting.objects.filter(tool_id=tool_id)
    with sql.snapshot():
        found = Inventory(
            {row[1:3]: SeenTool(*row) for row in tools.values_list(*TOOL_COLUMNS)},
            {Sighting(*row) for row in seen.values_list(*Sighting.__struct_fields__)},
        )
        found.add(*pending_tail(workspace_id))
    if tool_id is not None:
        found.tools = {name: tool for name, tool in found.tools.items() if tool.id == tool_id}
    while len(found.tools) > MAX_TOOLS:
        found.tools.popitem()
    return found


def tool_names(workspace_id: int) -> list[str]:
    names = set(DiscoveredTool.objects.filter(workspace_id=workspace_id).values_list("tool_name", flat=True))
    return sorted(names.union(name for _, name in _unrolled(workspace_id).tools))


def sightings(workspace_id: int) -> list[Sighting]:
    rows = ToolSighting.objects.filter(workspace_id=workspace_id).values_list(*Sighting.__struct_fields__)
    return list({Sighting(*row) for row in rows} | _unrolled(workspace_id).sightings)


def find_tool(workspace_id: int, tool_name: str) -> SeenTool | None:
    tool_id = hashed_id(workspace_id, tool_name.encode(errors="replace").decode())
    tool = inventory(workspace_id, tool_id).tools.get((workspace_id, tool_name))
    describe([tool] if tool else [])
    return tool


def describe(tools: list[SeenTool]) -> None:
    """Fill in the description and input schema of these tools."""
    by_id = {tool.id: tool for tool in tools}
    rows = ToolDefinition.objects.filter(id__in=by_id).values_list("id", "description", "input_schema")
    for tool_id, description, input_schema in rows:
        by_id[tool_id].description, by_id[tool_id].input_schema = description, input_schema


def _unrolled(workspace_id: int) -> Inventory:
    found = Inventory()
    found.add(*pending_tail(workspace_id))
    return found
