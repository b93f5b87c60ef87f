"""The HTTP headers that mirror a request's body. Proxies route by them, so they must say what was judged."""

import base64
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from firewall.wire.mcp import protocol
from firewall.wire.mcp.calls import TARGET_FIELDS
from firewall.wire.mcp.messages import Message, RpcError

VERSION, METHOD, NAME, SESSION = "mcp-protocol-version", "mcp-method", "mcp-name", "mcp-session-id"
PARAM_PREFIX = "mcp-param-"

# For each `Mcp-Param-*` header, the keys that lead to the argument that it mirrors.
Mirrors = dict[str, tuple[str, ...]]

_NAMED_BY = TARGET_FIELDS | dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId")
_ENCODED = re.compile(r"=\?base64\?(.*)\?=")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


def written(request: Message, mirrors: Mirrors) -> dict[str, str]:
    headers = {METHOD: request.method}
    if isinstance(name := request.params.get(_NAMED_BY.get(request.method, "")), str):
        headers[NAME] = _encode(name)
    for header, path in mirrors.items():
        value = request.params.get("arguments")
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if (text := _spelled(value)) is not None:
            headers[header] = _encode(text)
    return headers


def rewritten(headers: Mapping[str, str], edited: Message, mirrors: Mirrors) -> dict[str, str]:
    """The same headers, saying what the request says now. One whose argument is gone goes too."""
    fresh = written(edited, mirrors)
    return {name: fresh.get(name, text) for name, text in headers.items() if name in fresh or name not in mirrors}


def check(request: Message, headers: Mapping[str, str], *, required: bool = False) -> Mirrors:
    """Raises `RpcError` if a header says what the body does not. Returns where each `Mcp-Param-*` was found."""
    expected = {
        VERSION: request.meta.get(protocol.VERSION_KEY),
        METHOD: request.method or None,
        NAME: request.params.get(_NAMED_BY.get(request.method, "")),
    }
    for header, value in expected.items():
        if value is not None and (required or header in headers) and _decode(headers.get(header, "")) != value:
            raise _mismatch(header)
    claimed = {header: _decode(text) for header, text in headers.items() if header.startswith(PARAM_PREFIX)}
    if not claimed:
        return {}
    sought = {spelling for claim in claimed.values() for spelling in (claim, _without_zeros(claim or ""))}
    paths: dict[str | None, list[tuple[str, ...]]] = {}
    for path, text in _scalars(request.params.get("arguments"), ()):
        if text in sought:
            paths.setdefault(text, []).append(path)
    mirrors = {}
    for header, claim in claimed.items():
        found = paths.get(claim) or paths.get(_without_zeros(claim or ""))
        if claim is None or not found:
            raise _mismatch(header)
        mirrors[header] = next((path for path in found if header.endswith(path[-1].lower())), found[0])
    return mirrors


def mirrors_in(schema: Any, path: tuple[str, ...] = ()) -> Mirrors:
    """Those that a tool's input schema asks for."""
    if not isinstance(schema, dict):
        return {}
    token, properties = schema.get("x-mcp-header"), schema.get("properties")
    mirrors = {PARAM_PREFIX + token.lower(): path} if isinstance(token, str) and _TOKEN.fullmatch(token) else {}
    for key, inner in properties.items() if isinstance(properties, dict) else ():
        mirrors |= mirrors_in(inner, (*path, key))
    return mirrors


def _scalars(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _scalars(inner, (*path, key))
    elif path and (text := _spelled(value)) is not None:
        yield path, text


def _spelled(value: Any) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | Decimal):
        return _without_zeros(str(value))
    return value if isinstance(value, str) else None


def _without_zeros(number: str) -> str:
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(number)) else number


def _encode(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not _ENCODED.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _decode(value: str) -> str | None:
    if not (encoded := _ENCODED.fullmatch(value)):
        return value
    try:
        return base64.b64decode(encoded[1], validate=True).decode()
    except ValueError:
        return None


def _mismatch(header: str) -> RpcError:
    return RpcError(400, protocol.HEADER_MISMATCH, f"The header {header[:80]} does not match the request's body.")
