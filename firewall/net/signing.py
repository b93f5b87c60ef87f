"""Signatures for outgoing messages, in the Standard Webhooks scheme."""

import base64
import hmac
import secrets

_PREFIX = "whsec_"
_KEY_BYTES = range(1, 257)


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def key_of(secret: str) -> bytes:
    """The bytes that follow `whsec_` in base64. Any other secret is its own key."""
    try:
        is_encoded = secret.startswith(_PREFIX)
        key = base64.b64decode(secret.removeprefix(_PREFIX), validate=True) if is_encoded else secret.encode()
    except ValueError:
        raise ValueError(f"Use plain text, and only base64 after {_PREFIX}.") from None
    if len(key) not in _KEY_BYTES:
        raise ValueError(f"Use a secret of {_KEY_BYTES[0]} to {_KEY_BYTES[-1]} bytes.")
    return key


def signed_headers(secret: str, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    signature = hmac.digest(key_of(secret), f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
