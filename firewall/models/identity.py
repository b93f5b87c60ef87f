"""A key's `identity`: how the end user behind a call is known."""

from django.db import models
from msgspec import Struct


class IdentityMode(models.TextChoices):
    NONE = "none", "The key’s owner"
    HEADER = "header", "Trusted headers"
    SIGNED_SESSION = "signed_session", "Signed sessions"
    JWT = "jwt", "JSON Web Tokens"


class IdentitySettings(Struct, frozen=True):
    mode: str = IdentityMode.NONE.value
    secret: str = ""
    jwks_url: str = ""
    issuer: str = ""
    audience: str = ""
    user_claim: str = "sub"
    role_claim: str = "role"

    def __repr__(self) -> str:
        return f"IdentitySettings(mode={self.mode!r})"

    @property
    def is_verified(self) -> bool:
        return self.mode in ("signed_session", "jwt")

    def shown(self) -> dict[str, str]:
        """What the mode uses, without the secret."""
        return {name: getattr(self, name) for name in ("mode", *SETTINGS_OF_MODE[self.mode]) if name != "secret"}


SETTINGS_OF_MODE: dict[str, tuple[str, ...]] = {
    IdentityMode.NONE: (),
    IdentityMode.HEADER: (),
    IdentityMode.SIGNED_SESSION: ("secret",),
    IdentityMode.JWT: ("jwks_url", "issuer", "audience", "user_claim", "role_claim"),
}
