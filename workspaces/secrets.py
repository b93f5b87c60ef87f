"""Secrets that we issue are stored as digests; credentials that we must present elsewhere are encrypted."""

import base64
import hashlib
import secrets
import string
from functools import cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac

_ALPHABET = string.ascii_letters + string.digits
_RANDOM_LENGTH = 44
_SHOWN_LENGTH = 4


def generate(kind: str) -> str:
    """A new secret. `kind` leads it, so that people and secret scanners can tell what it is."""
    return kind + "".join(secrets.choice(_ALPHABET) for _ in range(_RANDOM_LENGTH))


def prefix(secret: str) -> str:
    """Enough of a generated secret to recognise it by."""
    return secret[: _SHOWN_LENGTH - _RANDOM_LENGTH]


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()


def encrypt(text: str) -> str:
    return _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    return MultiFernet(map(_cipher, held())).decrypt(token).decode()


def with_current_secret(token: str) -> str:
    """The token itself if the current secret made it, else one of the same text that it did."""
    try:
        _cipher(settings.SECRET_KEY).decrypt(token)
    except InvalidToken:
        return encrypt(decrypt(token))
    return token


def held() -> list[str]:
    """The instance's secret and, during a rotation, the other one."""
    return [settings.SECRET_KEY, *map(str, settings.SECRET_KEY_FALLBACKS)]


def fingerprint(instance_secret: str) -> str:
    return salted_hmac("callgate", "fingerprint", secret=instance_secret, algorithm="sha256").hexdigest()


def derive(purpose: str) -> str:
    """A value that only holders of the instance's secret can compute, different for each purpose."""
    return salted_hmac("callgate", purpose, algorithm="sha256").hexdigest()


@cache
def _cipher(instance_secret: str) -> Fernet:
    key = salted_hmac("callgate.encryption", "", secret=instance_secret, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
