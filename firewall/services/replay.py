"""Judge recorded events again under a draft, and count what would change."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet
from msgspec import Struct, structs

from firewall import event_ids
from firewall.engine import stored
from firewall.engine.call import Caller, Decision, ToolCall
from firewall.engine.compiler import CompiledPolicy, compile_policy
from firewall.engine.schema import Policy
from firewall.models import Event, Key
from firewall.services.event_filter import EventFilter
from firewall.services.event_groups import Group, Tool, load_groups, outcome_of
from firewall.services.event_search import matching_ids
from firewall.services.rule_names import name_of

PREVIEW_EVENTS = 2_000
# Agents choose tool names, so what a long replay remembers of groups is bounded.
MAX_REMEMBERED = 50_000

# An event's id, then what it shares with many others, then its arguments.
_COLUMNS = ("id", "group_id", "user", "caller_role", "destination", "model", "arguments", "arguments_gaps")
Row = tuple[Any, ...]


class Change(Struct):
    """Events of one tool whose outcome would go from `before` to `after`."""

    tool_name: str
    before: str
    after: str
    # The draft's rule. It has no label when the default verdict decides, and no id until it is saved.
    rule_id: int | None
    rule_label: str
    count: int
    example_id: int

    @property
    def is_quiet(self) -> bool:
        """Only the log would show the difference."""
        return {self.before, self.after} == {"allow", "audit"}

    @property
    def example(self) -> str:
        return event_ids.to_public(self.example_id)


class Report(Struct):
    total: int = 0
    changed: int = 0
    unjudged: int = 0
    newly_blocked: int = 0
    newly_passed: int = 0
    # What affects traffic first, then the commonest. An offer counts here for each of its tools that changes.
    changes: list[Change] = []
    unjudged_tools: dict[str, int] = {}

    @property
    def unchanged(self) -> int:
        return self.total - self.changed - self.unjudged

    @property
    def unjudged_by_tool(self) -> list[tuple[str, int]]:
        return sorted(self.unjudged_tools.items(), key=lambda item: (-item[1], item[0]))


class _Finding(NamedTuple):
    """What the draft makes of one event: the first five fields of each `Change`, and the tools it cannot judge."""

    changes: tuple[tuple[str, str, str, int | None, str], ...]
    unjudged: tuple[str, ...]


class Replay:
    """Most events need no reading: a tool that the draft judges without its arguments is judged once for all."""

    def __init__(self, workspace_id: int, draft: CompiledPolicy) -> None:
        self._draft = draft
        self._now = time.time()
        self._key_names = dict(Key.objects.filter(workspace_id=workspace_id).values_list("id", "name"))
        self._reads_caller = any(
            clause.reads_caller for rule in draft.rules if rule.condition for clause in rule.condition.clauses
        )
        self._without_arguments: dict[Row, tuple[_Finding, ToolCall | None, Decision | None]] = {}

    def add(self, rows: Iterable[Row], groups: dict[int, Group], report: Report) -> Report:
        """Count these events into the report."""
        if len(self._without_arguments) > MAX_REMEMBERED:
            self._without_arguments = {}
        found: dict[_Finding, list[int]] = {}
        by_arguments: dict[Row, _Finding] = {}
        for event_id, group_id, user, role, destination, model, arguments, gaps in rows:
            if not self._reads_caller:
                user = role = ""
            situation = (group_id, user, role, destination, bool(model))
            known = self._without_arguments.get(situation)
            if known is None:
                if group_id not in groups:
                    continue
                known = self._without_arguments[situation] = self._first_look(groups[group_id], *situation[1:])
            finding, call, refusal = known
            if call and arguments:
                key = (situation, arguments, gaps)
                if key not in by_arguments:
                    decision = self._decide(call, refusal, arguments, gaps)
                    by_arguments[key] = self._compare(groups[group_id], [decision])
                finding = by_arguments[key]
            found.setdefault(finding, []).append(event_id)
        _count(found, report)
        return report

    def _first_look(
        self, group: Group, user: str, role: str, destination: str, relayed: bool
    ) -> tuple[_Finding, ToolCall | None, Decision | None]:
        """The finding without arguments. If they could settle it, also the call and its tool's refusal on offer."""
        caller = Caller(user or None, role or None, self._key_names.get(group.key_id))
        # A destination is found by judging the call on the surface where it was seen.
        stage: Any = ("response" if relayed else "mcp") if group.surface == "egress" else group.surface
        decisions: list[Decision | None] = []
        for tool in group.tools:
            call = _call_of(tool, stage, caller, destination)
            # An exchange that the firewall could not read names no tool, and no rule decided it.
            if (not tool.tool_name and stage != "result") or self._needs_lost_key(call):
                decisions.append(None)
                continue
            refusal = self._refusal_on_offer(call) if relayed and stage == "response" else None
            decisions.append(self._decide(call, refusal, "", ""))
            if decisions == [None] and not group.is_offer:
                return self._compare(group, decisions), call, refusal
        return self._compare(group, decisions), None, None

    def _needs_lost_key(self, call: ToolCall) -> bool:
        if not self._reads_caller or call.caller.key is not None:
            return False
        plan = self._draft.plan(call)
        clauses = (clause for rule in plan.rules + plan.egress if rule.condition for clause in rule.condition.clauses)
        return any(path and path.text == "caller.key" for clause in clauses for path in (clause.path, clause.source))

    def _refusal_on_offer(self, call: ToolCall) -> Decision | None:
        decision = stored.replay(self._draft, structs.replace(call, stage="inbound"), "", "", self._now)
        return decision if decision and "deny" in (decision.verdict, decision.shadow_verdict) else None

    def _decide(self, call: ToolCall, refusal: Decision | None, arguments: str, gaps: str) -> Decision | None:
        """As the relay does: a tool taken off offer cannot be called, and one that the provider ran is only marked."""
        if refusal and refusal.verdict == "deny":
            return refusal
        decision = stored.replay(self._draft, call, arguments, gaps, self._now)
        if decision and refusal and decision.verdict not in ("deny", "sanitize"):
            return refusal
        if decision and call.hosted and call.stage == "response" and decision.verdict != "allow":
            return structs.replace(decision, verdict="audit")
        return decision

    def _compare(self, group: Group, decisions: Sequence[Decision | None]) -> _Finding:
        changes, unjudged = [], []
        for tool, decision in zip(group.tools, decisions, strict=True):
            if decision is None:
                unjudged.append(tool.tool_name)
                continue
            before = tool.verdict if group.is_offer else group.outcome
            after = outcome_of(decision.verdict, decision.shadow_verdict)
            if before != after:
                changes.append((tool.tool_name, before, after, decision.rule_id, self._label_of(decision)))
        return _Finding(tuple(changes), tuple(unjudged))

    def _label_of(self, decision: Decision) -> str:
        return "" if decision.rule_index is None else name_of(self._draft.policy.rules[decision.rule_index])


def _count(found: dict[_Finding, list[int]], report: Report) -> None:
    changes = {structs.astuple(change)[:5]: change for change in report.changes}
    for finding, ids in found.items():
        events = len(ids)
        report.total += events
        if finding.changes:
            report.changed += events
            report.newly_blocked += events * any(change[2] == "deny" for change in finding.changes)
            report.newly_passed += events * any(change[1] == "deny" for change in finding.changes)
        elif finding.unjudged:
            report.unjudged += events
        for key in finding.changes:
            changes.setdefault(key, Change(*key, 0, ids[0])).count += events
        for name in finding.unjudged:
            report.unjudged_tools[name] = report.unjudged_tools.get(name, 0) + events
    report.changes = sorted(changes.values(), key=lambda change: (change.is_quiet, -change.count, change.tool_name))


def read_events(events: QuerySet[Event], groups: dict[int, Group]) -> list[Row]:
    """What a replay needs of these events, newest first. Their groups are added to `groups`."""
    rows = list(events.order_by("-id").values_list(*_COLUMNS))
    if len(groups) > MAX_REMEMBERED:
        groups.clear()
    groups.update(load_groups({row[1] for row in rows} - groups.keys()))
    return rows


def preview(
    workspace_id: int, drafts: Iterable[Policy], *, policy_id: int | None = None, limit: int = PREVIEW_EVENTS
) -> list[Report]:
    """A report for each draft on the newest events, or the newest that one policy judged. Quick enough for a form."""
    ids, _ = matching_ids(workspace_id, EventFilter({"policy_id": [policy_id]} if policy_id else {}), limit=limit)
    groups: dict[int, Group] = {}
    rows = read_events(Event.objects.filter(id__in=ids), groups)
    return [Replay(workspace_id, compile_policy(draft)).add(rows, groups, Report()) for draft in drafts]


def _call_of(tool: Tool, stage: Any, caller: Caller, destination: str) -> ToolCall:
    return ToolCall(
        tool.wire_name,
        stage,
        namespace=tool.namespace,
        server=tool.server,
        skill=tool.skill,
        caller=caller,
        hosted=tool.hosted,
        whole_server=tool.whole_server,
        destination=destination,
    )
