"""Alibaba AgentRun's MCP Tool Hook: JSON-RPC messages in Base64, and a reply that holds only what changes."""

import base64
from contextlib import suppress

from firewall.engine.jsontext import JsonObject
from firewall.wire.documents import object_at, text_at, texts_at
from firewall.wire.errors import Unreadable
from firewall.wire.mcp import messages
from firewall.wire.mcp.messages import Message

BEFORE_LISTING, AFTER_LISTING = "PRE_LIST_TOOLS", "POST_LIST_TOOLS"
BEFORE_CALL, AFTER_CALL = "PRE_CALL_TOOL", "POST_CALL_TOOL"
EVENTS = (BEFORE_LISTING, AFTER_LISTING, BEFORE_CALL, AFTER_CALL)

_BLOCKED = -32001


def client_headers(document: JsonObject) -> dict[bytes, bytes]:
    """Those of the agent's request to the MCP server. One that came several times is joined, as HTTP joins it."""
    sent = object_at(object_at(document, "request"), "headers")
    values: dict[str, list[str]] = {}
    for name, value in sent.items():
        values.setdefault(name.lower(), []).extend([value] if isinstance(value, str) else texts_at(sent, name))
    return {name.encode(errors="replace"): ", ".join(each).encode(errors="replace") for name, each in values.items()}


def has_message(document: JsonObject, side: str) -> bool:
    return bool(object_at(document, side).get("body"))


def message_in(document: JsonObject, side: str) -> Message:
    """`side` is `request` or `response`."""
    try:
        data = base64.b64decode(text_at(object_at(document, side), "body"), validate=True)
    except ValueError:
        raise Unreadable(f"`{side}.body` is not Base64") from None
    if not data:
        raise Unreadable(f"it has no `{side}.body`")
    message = messages.read_message(data)
    if side == "response" and message.method:
        raise Unreadable("`response.body` is not a response")
    return message


def with_headers(headers: dict[str, str]) -> JsonObject:
    """They replace all of the request's own."""
    return {"request": {"headers": {name.title(): value for name, value in headers.items()}}}


def replaced(response: Message) -> JsonObject:
    return {"response": {"body": base64.b64encode(response.encoded()).decode()}}


def blocked(document: JsonObject, text: str) -> JsonObject:
    """For any payload, read or not. A status is what keeps AgentRun from calling the server."""
    return _ended(403, messages.error(_id_in(document), _BLOCKED, f"[hook-blocked] {text}"))


def blocked_as_result(request: Message, text: str) -> JsonObject:
    return _ended(200, messages.blocked(request, text))


def no_tools(request: Message) -> JsonObject:
    caching = {"ttlMs": 0, "cacheScope": "private"} if request.is_stateless else {}
    return _ended(200, messages.answer(request, {"tools": [], **caching}))


def mark(response: Message, audit_id: str) -> None:
    """AgentRun's own samples put it here, beside the `_meta` that MCP clients keep."""
    if response.result:
        response.result["audit_id"] = audit_id


def _ended(status: int, response: Message) -> JsonObject:
    headers = {"Content-Type": "application/json"}
    return {"response": {"status_code": status, "headers": headers, **replaced(response)["response"]}}


def _id_in(document: JsonObject) -> object:
    for side in ("request", "response"):
        with suppress(Unreadable):
            return message_in(document, side).id
    return None
