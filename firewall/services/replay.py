"""Judge recorded events again under a draft, and count what would change."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet
from msgspec import structs

from firewall.engine import stored
from firewall.engine.call import Caller, Decision, ToolCall
from firewall.engine.compiler import CompiledPolicy, compile_policy
from firewall.engine.names import guards
from firewall.engine.schema import Policy
from firewall.models import Event, Key
from firewall.pipeline.exchange import denies
from firewall.services.event_filter import EventFilter
from firewall.services.event_groups import Group, load_groups, outcome_of
from firewall.services.event_search import matching_ids
from firewall.services.recorded_calls import call_of, never_offered
from firewall.services.replay_report import Finding, Report, count_into
from firewall.services.rule_names import name_of
from firewall.wire.tools import family_of

PREVIEW_EVENTS = 2_000
# Agents choose tool names, so what a long replay remembers of groups is bounded.
MAX_REMEMBERED = 50_000

# An event's id, then what it shares with many others, then its arguments.
_COLUMNS = ("id", "group_id", "user", "caller_role", "destination", "model", "arguments", "arguments_gaps")
Row = tuple[Any, ...]


class Replay:
    """Most events need no reading: a tool that the draft judges without its arguments is judged once for all."""

    def __init__(self, workspace_id: int, draft: CompiledPolicy, *, afresh: bool = False) -> None:
        """With `afresh`, a change is whatever the draft would stop or clean, no matter what happened at the time."""
        self._draft, self._afresh = draft, afresh
        self._has_rules_for_offers = any(rule.stage == "inbound" for rule in draft.rules)
        self._now = time.time()
        self._key_names = dict(Key.objects.filter(workspace_id=workspace_id).values_list("id", "name"))
        self._reads_caller = any(
            clause.reads_caller for rule in draft.rules if rule.condition for clause in rule.condition.clauses
        )
        self._without_arguments: dict[Row, tuple[Finding, ToolCall | None, Decision | None]] = {}

    def add(self, rows: Sequence[Row], groups: dict[int, Group], report: Report) -> Report:
        """Count these events into the report."""
        if len(self._without_arguments) > MAX_REMEMBERED:
            self._without_arguments = {}
        found: dict[Finding, list[int]] = {}
        by_arguments: dict[Row, Finding] = {}
        unoffered = self._unoffered(rows, groups) if self._has_rules_for_offers else ()
        for event_id, group_id, user, role, destination, model, arguments, gaps in rows:
            if not self._reads_caller:
                user = role = ""
            situation = (group_id, user, role, destination, bool(model), event_id not in unoffered)
            known = self._without_arguments.get(situation)
            if known is None:
                if group_id not in groups:
                    continue
                known = self._without_arguments[situation] = self._first_look(groups[group_id], *situation[1:])
            finding, call, refusal = known
            # All that is kept of arguments past the size limit, which no rule got to judge.
            if gaps and arguments == "{}":
                finding = self._compare(groups[group_id], [None])
            elif call and arguments:
                key = (situation, arguments, gaps)
                if key not in by_arguments:
                    decision = self._decide(call, refusal, arguments, gaps)
                    by_arguments[key] = self._compare(groups[group_id], [decision])
                finding = by_arguments[key]
            found.setdefault(finding, []).append(event_id)
        count_into(report, found)
        return report

    def _unoffered(self, rows: Sequence[Row], groups: dict[int, Group]) -> set[int]:
        """Calls that a rule for offers would not have stopped, because their request did not offer the tool."""
        watched = {}
        for group in filter(None, map(groups.get, {row[1] for row in rows})):
            if group.surface in ("response", "egress") and not group.denies:
                offer = call_of(group.tools[0], "inbound", Caller(), "", relayed=True)
                if any(rule.stage == "inbound" for rule in self._draft.plan(offer).rules):
                    watched[group.id] = offer.name
        return never_offered({row[0]: watched[row[1]] for row in rows if row[1] in watched}, groups)

    def _first_look(
        self, group: Group, user: str, role: str, destination: str, relayed: bool, offered: bool
    ) -> tuple[Finding, ToolCall | None, Decision | None]:
        """The finding without arguments. If they could settle it, also the call and its tool's refusal on offer."""
        caller = Caller(user or None, role or None, self._key_names.get(group.key_id))
        decisions: list[Decision | None] = []
        for tool in group.tools:
            call = call_of(tool, group.surface, caller, destination, relayed=relayed)
            # An exchange that the firewall could not read names no tool, and no rule decided it.
            if (not tool.tool_name and call.stage != "result") or self._needs_lost_key(call):
                decisions.append(None)
                continue
            refusal = None
            if relayed and offered and call.stage == "response":
                refusal = self._refusal_on_offer(call)
            # The log does not say which tools were built in, so a function named like one must not be taken for it.
            elif relayed and call.stage == "inbound" and (tool.hosted or group.denies):
                refusal = self._refusal_of_family(call)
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
        return decision if decision and denies(decision) else None

    def _refusal_of_family(self, call: ToolCall) -> Decision | None:
        """As on the relay, a rule that refuses `web_search` also refuses its dated and preview types."""
        family = family_of(call.name)
        refusal = self._refusal_on_offer(structs.replace(call, name=family)) if family != call.name else None
        return refusal if refusal and refusal.named else None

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

    def _compare(self, group: Group, decisions: Sequence[Decision | None]) -> Finding:
        changes: list[tuple[str, str, str, int | None, str]] = []
        unjudged = []
        for tool, decision in zip(group.tools, decisions, strict=True):
            if decision is None:
                unjudged.append(tool.tool_name)
                continue
            before = tool.verdict if group.is_offer else group.outcome
            after = outcome_of(decision.verdict, decision.shadow_verdict)
            if self._afresh:
                if guards(after):
                    changes.append((tool.tool_name, "", after, None, ""))
            elif before != after:
                changes.append((tool.tool_name, before, after, decision.rule_id, self._label_of(decision)))
        return Finding(tuple(changes), tuple(unjudged))

    def _label_of(self, decision: Decision) -> str:
        return "" if decision.rule_index is None else name_of(self._draft.policy.rules[decision.rule_index])


def read_events(events: QuerySet[Event], groups: dict[int, Group]) -> list[Row]:
    """What a replay needs of these events, newest first. Their groups are added to `groups`."""
    rows = list(events.order_by("-id").values_list(*_COLUMNS))
    if len(groups) > MAX_REMEMBERED:
        groups.clear()
    groups.update(load_groups({row[1] for row in rows} - groups.keys()))
    return rows


def preview(
    workspace_id: int,
    drafts: Iterable[Policy],
    *,
    policy_id: int | None = None,
    limit: int = PREVIEW_EVENTS,
    afresh: bool = False,
) -> list[Report]:
    """A report for each draft on the newest events, or the newest that one policy judged. Quick enough for a form."""
    ids, _ = matching_ids(workspace_id, EventFilter({"policy_id": [policy_id]} if policy_id else {}), limit=limit)
    groups: dict[int, Group] = {}
    rows = read_events(Event.objects.filter(id__in=ids), groups)
    return [Replay(workspace_id, compile_policy(draft), afresh=afresh).add(rows, groups, Report()) for draft in drafts]
