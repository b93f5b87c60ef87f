"""Judging the calls that a model made."""

from typing import Any

from msgspec import structs

from firewall.engine import jsontext
from firewall.engine.call import Decision, Payload, ToolCall
from firewall.pipeline.exchange import MAX_ARGUMENT_BYTES, Exchange, blocked, denies
from firewall.pipeline.offers import Offer
from firewall.pipeline.records import OwedAnswer, storable
from firewall.wire.calls import Call, Reading
from firewall.wire.responses.history import answer_to
from firewall.wire.tools import Tool

TOO_LARGE = f"its arguments are larger than the limit of {MAX_ARGUMENT_BYTES >> 20} MB"


class CallJudge:
    def __init__(
        self, exchange: Exchange, offer: Offer, *, unlisted_tools: bool = False, conversation: str = ""
    ) -> None:
        self.exchange = exchange
        self._offer = offer
        self._unlisted_tools = unlisted_tools
        self._conversation = conversation

    def rule_on(self, calls: list[Call], size: int) -> None:
        """Record each call and write the ruling on it. `size` is that of the bytes that they came in."""
        event_ids = [self._rule_on(call, may_be_too_large=size > MAX_ARGUMENT_BYTES) for call in calls]
        rejection = self._rejection(calls)
        for call, event_id in zip(calls, event_ids, strict=True):
            history_id = call.item_type and (self._conversation or call.history_id)
            if history_id and not call.tool.hosted and (text := call.refusal or rejection):
                answer = jsontext.dumps(answer_to(call, text)).decode()
                owed = OwedAnswer(self.exchange.subject.workspace_id, storable(history_id), event_id, answer)
                self.exchange.entries.owed_answers.append(owed)

    def raise_if_rejected(self, calls: list[Call]) -> None:
        if rejection := self._rejection(calls):
            raise blocked(rejection)

    def _rejection(self, calls: list[Call]) -> str:
        rejects = self.exchange.settings.on_response_deny == "reject"
        return next((call.refusal for call in calls if call.refusal), "") if rejects else ""

    def _rule_on(self, call: Call, *, may_be_too_large: bool) -> int:
        exchange = self.exchange
        if may_be_too_large and is_too_large(call.payload):
            judged = exchange.call_of(call.tool, "response", Payload({}, "are too large to read"))
            decision = exchange.overruled(Decision("deny", exchange.decide(judged).tool_name, ""), TOO_LARGE)
        else:
            judged, decision = self._decide(call)
        if call.tool.hosted and decision.verdict not in ("allow", "audit"):
            reason = f"The provider had already run it; otherwise the verdict would be {decision.verdict}. "
            decision = structs.replace(decision, verdict="audit", reason=reason + decision.reason)
        elif decision.verdict == "sanitize" and (call.payload.fault or not call.cleanable):
            decision = exchange.overruled(decision, "its arguments need cleaning, but cannot be changed")
        event_id = exchange.record(judged, decision, call_id=call.call_id)
        if decision.verdict == "sanitize":
            call.cleaned = decision.cleaned
        elif decision.verdict == "deny":
            call.refusal = exchange.block_message(judged.name, decision, event_id)
        return event_id

    def _decide(self, call: Call) -> tuple[ToolCall, Decision]:
        """The sternest ruling on any reading of the call."""
        own = self._decide_reading(call.tool, call.payload)
        cleanings: list[tuple[ToolCall, Decision]] = []
        for tool, payload in () if denies(own[1]) else self._other_readings(call):
            judged, decision = self._decide_reading(tool, payload)
            # A misread name is no tool at all, unless the request or a rule knows it.
            if tool == call.tool or decision.named or tool.name in self._offer.by_name:
                if denies(decision):
                    return judged, decision
                if decision.verdict == "sanitize":
                    cleanings.append((judged, decision))
        if not cleanings:
            return own
        # A reading that is part of the arguments is cleaned there. Writing the call out afresh does away with the rest.
        value = _with_parts(
            call.payload.value, {id(judged.payload.value): ruling.cleaned for judged, ruling in cleanings}
        )
        _, again = self._decide_reading(call.tool, Payload(value, call.payload.fault))
        judged, decision = own if own[1].verdict == "sanitize" else cleanings[0]
        return judged, structs.replace(decision, cleaned=again.cleaned if again.verdict == "sanitize" else value)

    def _other_readings(self, call: Call) -> list[Reading]:
        if call.tool in self._offer.passed or call.tool.hosted:
            return call.other_readings
        # A client may hand a call that names no namespace, or a wrong one, to the offered tool of that name.
        namesakes = [tool for tool in self._offer.by_name.get(call.tool.name, ()) if not tool.hosted]
        return [*call.other_readings, *((tool, call.payload) for tool in namesakes if tool != call.tool)]

    def _decide_reading(self, tool: Tool, payload: Payload) -> tuple[ToolCall, Decision]:
        judged = self.exchange.call_of(tool, "response", payload)
        decision = self.exchange.decide(judged)
        refusal = None if decision.verdict == "deny" or tool in self._offer.passed else self._refusal_of(tool)
        # A refusal that is only in shadow must not undo an enforced cleaning.
        if refusal and (refusal.verdict == "deny" or decision.verdict != "sanitize"):
            reason = f"{refusal.reason.rstrip('.')}. The model called the tool all the same."
            decision = structs.replace(refusal, tool_name=decision.tool_name, reason=reason)
        return judged, decision

    def _refusal_of(self, called: Tool) -> Decision | None:
        """The decision that took this tool off offer, if one did or would have."""
        for name in (called.name, "*"):
            if decision := self._offer.refused_calls.get((called.server, called.namespace, name)):
                return decision
        if self._unlisted_tools and called.name not in self._offer.by_name:
            decision = self.exchange.decide(self.exchange.call_of(called, "inbound"))
            return decision if denies(decision) else None
        return None


def _with_parts(value: Any, parts: dict[int, Any]) -> Any:
    """`value`, with each object in it replaced whose identity `parts` has."""
    if isinstance(value, dict):
        return (
            parts[id(value)] if id(value) in parts else {key: _with_parts(each, parts) for key, each in value.items()}
        )
    return [_with_parts(each, parts) for each in value] if isinstance(value, list) else value


def is_too_large(payload: Payload) -> bool:
    return len(jsontext.dumps(payload.value)) > MAX_ARGUMENT_BYTES
