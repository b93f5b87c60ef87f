"""A call on its way from the engine's decision to what the agent is told."""

from typing import Any

from msgspec import Struct, structs

from firewall import event_ids
from firewall.engine import jsontext
from firewall.engine.call import Decision, Payload, ToolCall
from firewall.engine.decide import with_refusal
from firewall.engine.limits import Watch, approved, watch_of
from firewall.pipeline.exchange import MAX_ARGUMENT_BYTES, Exchange
from firewall.pipeline.records import storable
from firewall.wire.errors import Refusal

TOO_LARGE = f"its arguments are larger than the limit of {MAX_ARGUMENT_BYTES >> 20} MB"
PENDING = "firewall_approval_pending"


class Ruling(Struct):
    """Sequences and approvals may still change `decision`. `record` writes it down as it stands."""

    call: ToolCall
    decision: Decision
    # The tool's name as the agent knows it.
    name: str
    call_id: str = ""
    watch: Watch | None = None
    approval_id: int = 0
    approver: str = ""
    event_id: int = 0
    # What the agent is told, when the call does not pass.
    message: str = ""

    @property
    def passes(self) -> bool:
        return self.decision.passes

    @property
    def is_pending(self) -> bool:
        return self.decision.verdict == "pending_approval"

    @property
    def is_held(self) -> bool:
        """A tool that the provider has run is past holding."""
        return self.decision.verdict == "pending_approval" and not self.call.hosted

    @property
    def cleaned(self) -> Any:
        """The arguments to go on with in place of the call's own, or None."""
        return self.decision.cleaned if self.decision.verdict == "sanitize" else None

    def refusal(self) -> Refusal:
        return Refusal(400, PENDING if self.is_pending else "firewall_blocked", self.message)


def ruling_on(
    exchange: Exchange, call: ToolCall, decision: Decision, *, name: str = "", call_id: str = "", can_clean: bool = True
) -> Ruling:
    needs_cleaning = decision.cleaned is not None and decision.verdict != "mask" and not call.hosted
    if needs_cleaning and (call.payload.fault or not can_clean):
        decision = exchange.overruled(decision, "its arguments need cleaning, but cannot be changed")
        advice = f"Its arguments need cleaning, and cannot be rewritten here. {decision.message}"
        decision = structs.replace(decision, message=advice.rstrip())
    watch = None if call.caller.fault else watch_of(exchange.subject.policy, call, exchange.clock())
    return Ruling(call, decision, name or call.name, call_id, watch)


def as_later_round(ruling: Ruling, approval_id: int) -> Ruling:
    """A call that is only repeated to bring its server input. It has been counted, and its approval if any holds."""
    ruling.watch, ruling.approval_id = None, approval_id
    if ruling.is_pending and approval_id:
        reason = f"{ruling.decision.reason.rstrip('.')}; a reviewer approved its first round"
        ruling.decision = approved(ruling.decision, reason)
    return ruling


def decide_call(exchange: Exchange, call: ToolCall, size: int) -> tuple[ToolCall, Decision]:
    """For a call about to run. Its tool is judged too, whatever list the agent has."""
    if is_too_large(call.payload, size):
        return too_large(exchange, call)
    exchange.facts.judges_offers_with_calls = True
    refusal = exchange.decide(structs.replace(call, stage="inbound"))
    # No lookup is asked about a call that cannot be made.
    return call, refusal if refusal.verdict == "deny" else with_refusal(exchange.decide(call), refusal)


def is_too_large(payload: Payload, size: int) -> bool:
    """`size` is that of the bytes that the arguments came in."""
    return size > MAX_ARGUMENT_BYTES and len(jsontext.dumps(payload.value)) > MAX_ARGUMENT_BYTES


def too_large(exchange: Exchange, call: ToolCall) -> tuple[ToolCall, Decision]:
    unread = structs.replace(call, payload=Payload({}, "are too large to read"))
    return unread, exchange.denial(unread, TOO_LARGE)


def record(exchange: Exchange, ruling: Ruling) -> None:
    decision = ruling.decision
    if ruling.call.hosted and decision.verdict not in ("allow", "audit"):
        reason = f"The provider had already run it; otherwise the verdict would be {decision.verdict}. "
        decision = ruling.decision = structs.replace(decision, verdict="audit", reason=reason + decision.reason)
    ruling.event_id = exchange.record(
        ruling.call, decision, call_id=ruling.call_id, approval_id=ruling.approval_id, approver=ruling.approver
    )
    if ruling.is_pending:
        ruling.message = _pending_message(exchange, ruling)
    else:
        ruling.message = "" if decision.passes else exchange.block_message(ruling.name, decision, ruling.event_id)


def _pending_message(exchange: Exchange, ruling: Ruling) -> str:
    status = f"{PENDING}: approval {ruling.approval_id}"
    if exchange.settings.public_message:
        return f"{exchange.settings.public_message} ({status})"
    cause, event = exchange.cause_of(ruling.decision), event_ids.to_public(ruling.event_id)
    message = (
        f'tool "{storable(ruling.name)}" blocked by firewall until a person approves it ({status}): '
        f"{cause} (event {event}). Once it is approved, make the same call again."
    )
    return f"{message} {ruling.decision.message}".rstrip()
