"""A signed session: `<user>-<nonce>-<mac>`."""

import hmac
import re
import secrets

from msgspec import Struct

from firewall.wire.identity_headers import BadIdentity

MAX_LENGTH = 1024

_SESSION = re.compile(r"(?P<signed>(?P<user>.+)-(?P<nonce>[^-]+))-(?P<mac>[0-9a-f]{32})")
# Milliseconds and fractions are read too: a session signed with either would otherwise outlive its time.
_EXPIRY = re.compile(r"_(?:([0-9]{10})[0-9]{3}|([0-9]+))(?:\.[0-9]+)?\Z")


class Session(Struct, frozen=True):
    user: str
    # None when its nonce names no time.
    expires_at: int | None


def mint(secret: str, user: str, nonce: str | None = None, expires_at: float | None = None) -> str:
    signed = f"{user}-{nonce or secrets.token_hex(8)}{'' if expires_at is None else f'_{int(expires_at)}'}"
    return f"{signed}-{_mac(secret, signed)}"


def verify(secret: str, text: str) -> Session:
    if not text:
        raise BadIdentity("no session was sent")
    parts = _SESSION.fullmatch(text) if len(text) <= MAX_LENGTH else None
    if not parts:
        raise BadIdentity("the session is not of the form <user>-<nonce>-<mac>")
    if not is_signed(secret, text):
        raise BadIdentity("the session's signature is wrong")
    expiry = _EXPIRY.search(parts["nonce"])
    return Session(parts["user"], int(expiry[1] or expiry[2]) if expiry else None)


def is_signed(secret: str, text: str) -> bool:
    signed, _, mac = text.rpartition("-")
    return bool(signed) and hmac.compare_digest(mac.encode(), _mac(secret, signed).encode())


def _mac(secret: str, signed: str) -> str:
    return hmac.digest(secret.encode(), signed.encode(), "sha256")[:16].hex()
