"""Judging the tools that a request offers to the model."""

from msgspec import Struct, structs

from firewall.engine import jsontext
from firewall.engine.call import Decision, ToolCall
from firewall.engine.decide import denies, with_refusal
from firewall.engine.jsontext import JsonObject
from firewall.pipeline.exchange import MAX_TOOLS, Exchange, blocked, outcome_of
from firewall.pipeline.memo import Memo
from firewall.pipeline.records import MAX_TEXT, Definition, Group, digest, storable
from firewall.wire import repeats
from firewall.wire.errors import Refusal
from firewall.wire.formats import Format
from firewall.wire.tools import CannotStrip, Stripped, Tool, describe

_MAX_SCHEMA_BYTES = 32 * 2**10


class Offer(Struct, frozen=True):
    """The ruling on one set of tools."""

    passed: frozenset[Tool] = frozenset()
    # Also those that only shadow mode lets through.
    refused: dict[Tool, Decision] = {}
    by_name: dict[str, list[Tool]] = {}
    # The refusals again, by the (server, namespace, name) of the calls that they cover. `*` is any name.
    refused_calls: dict[tuple[str, str, str], Decision] = {}
    group: Group | None = None
    group_id: int = 0


def _weight(offer: Offer) -> int:
    tools = (tool for named in offer.by_name.values() for tool in named)
    return sum(400 + 2 * len(tool.name + tool.namespace + tool.server) for tool in tools)


NO_OFFER = Offer()
_memo = Memo(_weight)


class _Offered(Struct, frozen=True, cache_hash=True):
    tools: tuple[Tool, ...]


def judge_offer(exchange: Exchange, wire: Format, request: JsonObject) -> tuple[Offer, bool]:
    """Record the offer and strip what is refused. Also says whether the request changed."""
    tools = request.get("tools")
    # Tools that were recognised, with none offered elsewhere in the request, need not be gone through again.
    if isinstance(tools, repeats.Repeated) and not _collect(wire, request | {"tools": None})[0]:
        if wire not in tools.readings:
            tools.readings[wire] = _collect(wire, request)
        offered, question = tools.readings[wire]
    else:
        offered, question = _collect(wire, request)
    if not offered:
        return NO_OFFER, False
    offer, messages = _recorded_offer(exchange, offered, question)
    if messages:
        # What the history lists of a server goes with the server.
        servers = {tool.server for tool in messages if tool.whole_server}
        kept = [tool for tool in offered if tool not in messages and tool.server not in servers]
        _strip(exchange, wire, request, kept, messages)
    return offer, bool(messages)


def refusals_in(exchange: Exchange, offered: dict[Tool, JsonObject]) -> dict[Tool, str]:
    """Record an offer. Gives the tools that are refused, each with its block message."""
    return _recorded_offer(exchange, offered, _Offered(tuple(offered)))[1] if offered else {}


def _collect(wire: Format, request: JsonObject) -> tuple[dict[Tool, JsonObject], _Offered]:
    offered: dict[Tool, JsonObject] = {}
    count = 0

    def collect(tool: Tool, definition: JsonObject) -> bool:
        nonlocal count
        count += 1
        if count > MAX_TOOLS:
            raise Refusal(400, "too_many_tools", f"The request offers more than the limit of {MAX_TOOLS:,} tools.")
        offered[tool] = definition
        return True

    wire.sift_tools(request, collect)
    return offered, _Offered(tuple(offered))


def _recorded_offer(
    exchange: Exchange, offered: dict[Tool, JsonObject], question: _Offered
) -> tuple[Offer, dict[Tool, str]]:
    offer = _memo.of(exchange)(question, lambda: _rule_on(exchange, offered))
    if offer.group:
        exchange.record_offer(offer.group_id, offer.group)
    messages = {}
    for tool, decision in offer.refused.items():
        event_id = exchange.record(exchange.call_of(tool, "inbound"), decision)
        if decision.verdict == "deny":
            name = decision.tool_name if tool.server else tool.name
            messages[tool] = exchange.block_message(name, decision, event_id)
    return offer, messages


def _strip(exchange: Exchange, wire: Format, request: JsonObject, kept: list[Tool], refused: dict[Tool, str]) -> None:
    if exchange.settings.on_inbound_deny == "reject" or not kept:
        raise blocked(next(iter(refused.values())))
    repeats.unshare(request)
    wire.sift_tools(request, lambda tool, _: tool not in refused)
    try:
        wire.mend(request, Stripped(refused, kept))
    except CannotStrip as forced:
        raise blocked(refused[forced.tool]) from None


def _rule_on(exchange: Exchange, offered: dict[Tool, JsonObject]) -> Offer:
    refused, outcomes = {}, {}
    by_name: dict[str, list[Tool]] = {}
    for tool, definition in offered.items():
        call = exchange.call_of(tool, "inbound")
        decision = _decide_offered(exchange, call, tool.family)
        by_name.setdefault(tool.name, []).append(tool)
        if denies(decision):
            refused[tool] = decision
        else:
            outcomes[tool] = outcome_of(call, decision)
        exchange.entries.definitions.append(_definition(exchange, decision.tool_name, definition))
    group = None
    if outcomes:
        verdict = "audit" if any(outcome.verdict == "audit" for outcome in outcomes.values()) else "allow"
        group = exchange.group("inbound", verdict, tuple(outcomes.values()), is_offer=True)
    refused_calls = {key: decision for tool, decision in refused.items() for key in _calls_to(tool)}
    return Offer(frozenset(outcomes), refused, by_name, refused_calls, group, digest(group))


def _calls_to(tool: Tool) -> list[tuple[str, str, str]]:
    by_family = [("", "", tool.family), ("", tool.family, "*")] if tool.family else []
    return [(tool.server, tool.namespace, tool.name), *by_family]


def _decide_offered(exchange: Exchange, call: ToolCall, family: str) -> Decision:
    """A rule that refuses `web_search` also refuses its dated and preview types."""
    decision = exchange.decide(call)
    if family and (as_family := exchange.decide(structs.replace(call, name=family))).named:
        return structs.replace(with_refusal(decision, as_family), tool_name=decision.tool_name)
    return decision


def _definition(exchange: Exchange, tool_name: str, definition: JsonObject) -> Definition:
    description, schema = describe(definition)
    text = jsontext.dumps(schema) if schema else b""
    return Definition(
        exchange.subject.workspace_id,
        storable(tool_name),
        storable(description, MAX_TEXT),
        text.decode() if len(text) <= _MAX_SCHEMA_BYTES else "",
    )
