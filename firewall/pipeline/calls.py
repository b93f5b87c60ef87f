"""Judging the calls that a model made."""

from typing import Any

from msgspec import structs

from firewall.engine import jsontext
from firewall.engine.call import Decision, Payload, ToolCall
from firewall.pipeline.exchange import Exchange, denies
from firewall.pipeline.offers import Offer
from firewall.pipeline.records import OwedAnswer, storable
from firewall.pipeline.rulings import Ruling, is_too_large, ruling_on, too_large
from firewall.wire.calls import Call, Reading
from firewall.wire.errors import Refusal
from firewall.wire.responses.history import answer_to
from firewall.wire.tools import Tool

_HELD_READING = "clients could read it in two ways, and one of them needs approval"


class CallJudge:
    def __init__(
        self, exchange: Exchange, offer: Offer, *, unlisted_tools: bool = False, conversation: str = ""
    ) -> None:
        self.exchange = exchange
        self._offer = offer
        self._unlisted_tools = unlisted_tools
        self._conversation = conversation
        self._rejection: Refusal | None = None

    def decide(self, calls: list[Call], size: int) -> list[Ruling]:
        """`size` is that of the bytes that the calls came in."""
        exchange, rulings = self.exchange, []
        for call in calls:
            if is_too_large(call.payload, size):
                judged, decision = too_large(exchange, exchange.call_of(call.tool, "response"))
            else:
                judged, decision = self._decide(call)
            can_clean = call.cleanable and not call.payload.fault
            rulings.append(ruling_on(exchange, judged, decision, call_id=call.call_id, can_clean=can_clean))
        return rulings

    def apply(self, calls: list[Call], rulings: list[Ruling]) -> None:
        """Write the recorded rulings on their calls."""
        if self.exchange.settings.on_response_deny == "reject":
            self._rejection = next((ruling.refusal() for ruling in rulings if not ruling.passes), None)
        for call, ruling in zip(calls, rulings, strict=True):
            call.cleaned, call.refusal = ruling.cleaned, ruling.message
            history_id = call.item_type and (self._conversation or call.history_id)
            text = call.refusal or (self._rejection and self._rejection.message)
            if history_id and text and not call.tool.hosted:
                answer = jsontext.dumps(answer_to(call, text)).decode()
                owed = OwedAnswer(self.exchange.subject.workspace_id, storable(history_id), ruling.event_id, answer)
                self.exchange.entries.owed_answers.append(owed)

    def raise_if_rejected(self) -> None:
        if self._rejection:
            raise self._rejection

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
                # A person is shown one reading, and so cannot approve another.
                if decision.verdict == "pending_approval" and own[1].verdict != "pending_approval":
                    return judged, self.exchange.overruled(decision, _HELD_READING)
                if decision.verdict == "sanitize":
                    cleanings.append((judged, decision))
        if not cleanings:
            return own
        # A reading that is part of the arguments is cleaned there. Writing the call out afresh does away with the rest.
        value = _with_parts(
            call.payload.value, {id(judged.payload.value): ruling.cleaned for judged, ruling in cleanings}
        )
        _, again = self._decide_reading(call.tool, Payload(value, call.payload.fault))
        judged, decision = own if own[1].verdict in ("sanitize", "pending_approval") else cleanings[0]
        return judged, structs.replace(decision, cleaned=value if again.cleaned is None else again.cleaned)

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
        # A refusal that is only in shadow must not undo an enforced cleaning or hold.
        if refusal and (refusal.verdict == "deny" or decision.verdict in ("allow", "audit")):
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
