"""Judging the calls that a model made."""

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
        for call in calls:
            if size > MAX_ARGUMENT_BYTES and is_too_large(call.payload):
                judged = self.exchange.call_of(call.tool, "response", Payload({}, "are too large to read"))
                name = self.exchange.decide(judged).tool_name
                self._settle(call, judged, self.exchange.overruled(Decision("deny", name, ""), TOO_LARGE))
            else:
                self._settle(call, *self._decide(call))

    def raise_if_rejected(self, calls: list[Call]) -> None:
        if self.exchange.settings.on_response_deny == "reject":
            for call in calls:
                if call.refusal:
                    raise blocked(call.refusal)

    def _settle(self, call: Call, judged: ToolCall, decision: Decision) -> None:
        exchange = self.exchange
        if call.tool.hosted and decision.verdict not in ("allow", "audit"):
            reason = f"The provider had already run it; otherwise the verdict would be {decision.verdict}. "
            decision = structs.replace(decision, verdict="audit", reason=reason + decision.reason)
        elif decision.verdict == "sanitize" and not (call.cleanable and isinstance(call.payload.value, dict)):
            decision = exchange.overruled(decision, "its arguments need cleaning, but cannot be changed")
        event_id = exchange.record(judged, decision, call_id=call.call_id)
        if decision.verdict == "sanitize":
            # Where only another reading needs cleaning, writing the call out afresh does away with that reading.
            call.cleaned = decision.cleaned if judged.payload is call.payload else call.payload.value
        elif decision.verdict == "deny":
            call.refusal = exchange.block_message(judged.name, decision, event_id)
            if history_id := call.item_type and (self._conversation or call.history_id):
                answer = jsontext.dumps(answer_to(call)).decode()
                owed = OwedAnswer(exchange.subject.workspace_id, storable(history_id), event_id, answer)
                exchange.entries.owed_answers.append(owed)

    def _decide(self, call: Call) -> tuple[ToolCall, Decision]:
        """The sternest ruling on any reading of the call."""
        sternest = self._decide_reading(call.tool, call.payload)
        for tool, payload in self._other_readings(call):
            if denies(sternest[1]):
                break
            judged, decision = self._decide_reading(tool, payload)
            # A misread name is no tool at all, unless the request or a rule knows it.
            is_real = tool == call.tool or decision.named or tool.name in self._offer.by_name
            if is_real and (denies(decision) or (decision.verdict == "sanitize" != sternest[1].verdict)):
                sternest = judged, decision
        return sternest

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
        for tool, (_, decision) in self._offer.refused.items():
            if tool.server:
                is_same = tool.server == called.server and (tool.whole_server or tool.name == called.name)
            else:
                is_same = (tool.name, tool.namespace) == (called.name, called.namespace) or (
                    bool(tool.family) and tool.family == (called.namespace or called.name)
                )
            if is_same:
                return decision
        if self._unlisted_tools and called.name not in self._offer.by_name:
            decision = self.exchange.decide(self.exchange.call_of(called, "inbound"))
            return decision if denies(decision) else None
        return None


def is_too_large(payload: Payload) -> bool:
    return len(jsontext.dumps(payload.value)) > MAX_ARGUMENT_BYTES
