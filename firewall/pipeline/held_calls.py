"""What an approval is bound to, and what its reviewer is shown."""

import hashlib
import secrets
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct

from firewall.engine import jsontext
from firewall.engine.call import Payload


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


def fingerprint(key_id: int, user: str | None, tool_name: str, payload: Payload, destination: str = "") -> str:
    """The same for two calls only if their arguments are the same JSON value, or the same unreadable text."""
    value = payload.value
    # An object that is at fault, though not for a repeated key, only stands in for what was really sent.
    if payload.partial or (payload.fault and isinstance(value, dict) and not any(jsontext.ambiguous_in(value))):
        return secrets.token_hex(32)
    bound = (key_id, user, tool_name, destination, payload.fault, _canonical(value))
    return hashlib.sha256(ascii(bound).encode()).hexdigest()


def text_of(payload: Payload) -> str:
    """The arguments as JSON text with every repeated key kept, or as they came where they are not JSON."""
    if payload.fault and isinstance(payload.value, str):
        return payload.value
    return jsontext.dumps(_with_repeats(payload.value) if payload.fault else payload.value).decode()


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
