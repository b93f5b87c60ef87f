"""A model request on its way to the upstream."""

from msgspec import Struct

from firewall.engine import jsontext, limits
from firewall.engine.jsontext import JsonObject
from firewall.pipeline.calls import CallJudge
from firewall.pipeline.exchange import Exchange, blocked
from firewall.pipeline.offers import NO_OFFER, judge_offer
from firewall.pipeline.results import Match, judge_results
from firewall.wire import documents, repeats
from firewall.wire.errors import Refusal, Unreadable
from firewall.wire.formats import RESPONSES, Format
from firewall.wire.responses import history
from firewall.wire.responses.items import NOTICE_ID
from firewall.wire.tools import Tool

_NOTICE_ID = NOTICE_ID.encode()


class ModelRequest(Struct):
    original: bytes
    # Empty when shadow mode lets an unreadable request through.
    document: JsonObject
    edited: bool = False
    result_matches: list[Match] = []

    def body(self) -> bytes:
        return jsontext.dumps(self.document) if self.edited else self.original


def read_request(exchange: Exchange, body: bytes) -> ModelRequest:
    try:
        document = repeats.parse(body, exchange.subject.key_id)
        exchange.model = documents.text_at(document, "model")
    except Unreadable as fault:
        _refuse(exchange, fault)
        document = {}
    return ModelRequest(body, document)


def check_standing(exchange: Exchange) -> None:
    """Raise the block for a caller who is not verified, or whose cap on every tool is spent."""
    policy = exchange.subject.policy
    if not (exchange.caller.fault or policy.caps):
        return
    request = exchange.call_of(Tool(""), "inbound")
    decision = (
        exchange.decide(request) if exchange.caller.fault else limits.decide_request(policy, request, exchange.clock())
    )
    if decision:
        event_id = exchange.record(request, decision)
        if decision.verdict == "deny":
            raise blocked(exchange.block_message("", decision, event_id))


def judge_request(exchange: Exchange, wire: Format, request: ModelRequest, *, offers_tools: bool) -> CallJudge:
    """Strip and mask what the policy says, or raise the refusal. Returns the judge of the reply's calls."""
    document = request.document
    try:
        if mode := wire.unsupported_mode(document):
            message = f"Callgate does not support `{mode}`: tool calls would reach the agent without being judged."
            raise Refusal(400, "unsupported_mode", message)
        offer, request.edited = judge_offer(exchange, wire, document) if offers_tools else (NO_OFFER, False)
        if exchange.subject.policy.judges_results:
            request.result_matches = judge_results(exchange, wire.results(document))
            request.edited |= any(match.decision.verdict in ("deny", "mask") for match in request.result_matches)
        if wire is RESPONSES and _NOTICE_ID in request.original:
            request.edited |= history.spell_out_notices(document)
        unlisted_tools = wire.may_have_unlisted_tools(document)
        conversation = history.conversation_id(document) if unlisted_tools else ""
        return CallJudge(exchange, offer, unlisted_tools=unlisted_tools, conversation=conversation)
    except (Unreadable, Refusal) as fault:
        if isinstance(fault, Refusal) and fault.code == "firewall_blocked":
            raise
        _refuse(exchange, fault)
        return CallJudge(exchange, NO_OFFER)


def _refuse(exchange: Exchange, fault: Unreadable | Refusal) -> None:
    refusal = fault if isinstance(fault, Refusal) else unreadable_request(fault)
    exchange.record_unjudged("inbound", refusal)
    if not exchange.settings.shadow_mode:
        raise refusal from None


def unreadable_request(fault: Unreadable) -> Refusal:
    return Refusal(400, "invalid_request", f"The request cannot be read: {fault}.")
