"""The headers that say who is calling: reading them, and keeping the credentials among them from going further."""

from collections.abc import Collection
from urllib.parse import unquote

KEY_PREFIX = "cgk_"
USER = "X-User-Id"
ROLE = "X-User-Role"
TOKEN = "X-Callgate-Identity"
SESSIONS = ("X-Callgate-Session", "X-AgentRun-Session-Id")
BAGGAGE_SESSION = "gen_ai.session.id"

CLAIMS = frozenset(name.lower().encode() for name in (USER, ROLE))
_CREDENTIALS = frozenset(name.lower().encode() for name in (TOKEN, *SESSIONS))

# Names are in lower case. A header that came twice is there twice.
HeaderPairs = Collection[tuple[bytes, bytes]]


class BadIdentity(Exception):
    """The message says what is wrong, and quotes nothing that the client sent."""


def single(headers: HeaderPairs, name: str) -> str:
    wanted = name.lower().encode()
    return _only([_text(value, name) for found, value in headers if found == wanted], name)


def user_and_role(headers: HeaderPairs) -> tuple[str, str]:
    role = single(headers, ROLE)
    # A proxy may have folded two headers into one.
    return single(headers, USER), _only(role.split(","), ROLE)


def session(headers: HeaderPairs) -> str:
    """From the first of its three places that holds one."""
    for name in SESSIONS:
        if found := single(headers, name):
            return found
    members = [member for name, value in headers if name == b"baggage" for member in value.split(b",")]
    values = [_text(member, "Baggage") for member in members if _is_session(member)]
    return _only([unquote(member.partition("=")[2].partition(";")[0].strip()) for member in values], BAGGAGE_SESSION)


def forwardable(name: bytes, value: bytes) -> bytes | None:
    """A header's value without any session or identity token, or None when nothing of it may be sent on."""
    if name in _CREDENTIALS:
        return None
    return (without_session(value) or None) if name == b"baggage" else value


def without_session(baggage: bytes) -> bytes:
    return b",".join(member for member in baggage.split(b",") if not _is_session(member)).strip()


def _is_session(member: bytes) -> bool:
    return unquote(member.partition(b"=")[0].strip()) == BAGGAGE_SESSION


def _only(values: list[str], name: str) -> str:
    if len(values) > 1:
        raise BadIdentity(f"{name} was sent more than once, so the caller is ambiguous")
    return values[0] if values else ""


def _text(value: bytes, name: str) -> str:
    try:
        return value.decode().strip(" \t")
    except UnicodeDecodeError:
        raise BadIdentity(f"{name} is not UTF-8") from None
