"""What an approval is bound to, and what its reviewer is shown."""

import hashlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct, structs

from firewall.engine import jsontext
from firewall.engine.call import Payload
from firewall.pipeline.exchange import Exchange
from firewall.pipeline.records import MAX_TEXT, storable
from firewall.pipeline.rulings import Ruling


class HeldCall(Struct, frozen=True):
    """A call that needs an approval, field for field as the approval holds it."""

    workspace_id: int
    fingerprint: str
    key_id: int
    user: str
    caller_role: str
    tool_name: str
    arguments: dict[str, str]
    size: int
    surface: str
    run_id: str
    request_id: str
    policy_id: int | None
    rule_id: int | None
    rule_label: str
    reason: str
    forbid_self_approval: bool


def held_call(exchange: Exchange, ruling: Ruling) -> HeldCall:
    subject, call, decision = exchange.subject, ruling.call, ruling.decision
    # Where a rule cleaned the arguments, it is the cleaned ones that would go on.
    payload = call.payload if decision.cleaned is None else Payload(decision.cleaned)
    bound: list[object] = [subject.key_id, call.caller.user, decision.tool_name, call.destination]
    if _is_stand_in(payload):
        bound += [exchange.request_id, ruling.call_id]
    text = text_of(payload)
    return HeldCall(
        workspace_id=subject.workspace_id,
        fingerprint=fingerprint(bound, payload),
        key_id=subject.key_id,
        user=storable(call.caller.user or ""),
        caller_role=storable(call.caller.role or ""),
        tool_name=storable(decision.tool_name, MAX_TEXT),
        arguments={"text": text, "fault": payload.fault, "destination": call.destination},
        size=len((text + call.destination).encode(errors="surrogatepass")),
        surface=call.stage,
        run_id=exchange.run_id,
        request_id=exchange.request_id,
        policy_id=subject.policy_id,
        rule_id=decision.rule_id,
        rule_label=storable(decision.rule_label),
        reason=storable(decision.reason, MAX_TEXT),
        forbid_self_approval=decision.forbid_self_approval,
    )


def reject(ruling: Ruling, note: str) -> None:
    _deny(ruling, f"a reviewer rejected it: {note}" if note else "a reviewer rejected it")


def give_up(ruling: Ruling, why: str) -> None:
    """The firewall denies a call that it cannot take through to an approval."""
    _deny(ruling, f"it needs approval, but {why}")
    ruling.decision, ruling.approval_id = structs.replace(ruling.decision, overruled=True), 0


def _deny(ruling: Ruling, why: str) -> None:
    held = ruling.decision
    # A block message names a rule and adds this. With no rule to name, it gives the whole reason.
    message = "" if held.rule_index is None else f"{why[0].upper()}{why[1:].rstrip('.')}."
    reason = f"{held.reason.rstrip('.')}; {why}"
    ruling.decision = structs.replace(held, verdict="deny", reason=reason, message=message, cleaned=None)


def carry_over(ruling: Ruling, fresh: Ruling) -> bool:
    """Bring a ruling from before a wait up to date, never making it more lenient. True if it is to be recorded anew."""
    before, now = ruling.decision, fresh.decision
    if now.verdict == "deny":
        ruling.call, ruling.decision = fresh.call, now
        return True
    if ruling.is_pending:
        # What held it may be a sequence, which the fresh ruling has not been counted against.
        held = now if fresh.is_pending else structs.replace(before, cleaned=now.cleaned, rule_index=None)
        held = structs.replace(held, forbid_self_approval=held.forbid_self_approval or before.forbid_self_approval)
        ruling.call, ruling.decision, ruling.watch = fresh.call, held, fresh.watch
        return False
    if now.cleaned in (None, before.cleaned) and (ruling.approver or not fresh.is_pending):
        return False
    # It had passed, and so has been counted.
    ruling.call, ruling.decision, ruling.watch = fresh.call, now, None
    return not ruling.is_pending


def fingerprint(bound: Sequence[object], payload: Payload) -> str:
    """The same for two calls only if their arguments are the same JSON value, or the same unreadable text."""
    return hashlib.sha256(ascii((bound, payload.fault, _canonical(payload.value))).encode()).hexdigest()


def text_of(payload: Payload) -> str:
    """The arguments as JSON text with every repeated key kept, or as they came where they are not JSON."""
    if payload.fault and isinstance(payload.value, str):
        return payload.value
    return jsontext.dumps(_with_repeats(payload.value) if payload.fault else payload.value).decode()


def _is_stand_in(payload: Payload) -> bool:
    """An object that is at fault, though not for a repeated key, is not all that was sent."""
    return bool(payload.fault) and isinstance(payload.value, dict) and not any(jsontext.ambiguous_in(payload.value))


def _canonical(value: Any) -> Any:
    if isinstance(value, jsontext.Ambiguous):
        return ("repeats", [(key, _canonical(child)) for key, child in value.pairs])
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_canonical(child) for child in value]
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return _canonical_number(Decimal(repr(value) if isinstance(value, float) else value))
    return value


def _canonical_number(number: Decimal) -> tuple[bool, str, int] | int:
    """`Decimal.normalize` would round to 28 digits, and so make two long numbers one."""
    digits = f"{number.copy_abs():e}".partition("e")[0].replace(".", "").rstrip("0")
    return (number.is_signed(), digits, number.adjusted()) if number else 0


def _with_repeats(value: Any) -> Any:
    if isinstance(value, dict):
        pairs = value.pairs if isinstance(value, jsontext.Ambiguous) else value.items()
        members = (jsontext.dumps(key) + b":" + jsontext.dumps(_with_repeats(child)) for key, child in pairs)
        return msgspec.Raw(b"{" + b",".join(members) + b"}")
    return [_with_repeats(child) for child in value] if isinstance(value, list) else value
