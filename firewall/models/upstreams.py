import re
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from firewall.models.fields import validate_lines
from workspaces.fields import EncryptedField, JsonTextField, validate_line
from workspaces.models import NAME_LENGTH, Workspace

MAX_PAIRS = 50
MAX_SECRET_LENGTH = 8192

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]{1,200}")
_HEADER_VALUE = re.compile(rf"[\x20-\x7e]{{0,{MAX_SECRET_LENGTH}}}")
# These say how a message is framed or encoded, which the gateway must decide for itself.
_FRAMING_HEADERS = {
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}


def validate_api_key(value: str) -> None:
    if not _HEADER_VALUE.fullmatch(value):
        raise ValidationError(f"Use one line of plain ASCII, at most {MAX_SECRET_LENGTH} characters.")


def validate_headers(headers: dict[str, str]) -> None:
    validate_query(headers)
    if len({name.lower() for name in headers}) < len(headers):
        raise ValidationError("Two headers have the same name.")
    for position, (name, value) in enumerate(headers.items(), 1):
        # A malformed name is not quoted: it may be a secret pasted in the wrong place.
        if not _HEADER_NAME.fullmatch(name):
            raise ValidationError(f"The name of header {position} may hold only letters, digits and dashes.")
        if name.lower() in _FRAMING_HEADERS:
            raise ValidationError(f"Callgate sets {name} itself.")
        if not _HEADER_VALUE.fullmatch(value):
            raise ValidationError(f"The value of {name} must be plain ASCII.")


def validate_query(pairs: Any) -> None:
    if not isinstance(pairs, dict) or not all(isinstance(value, str) for value in pairs.values()):
        raise ValidationError("Give names with text values.")
    if len(pairs) > MAX_PAIRS:
        raise ValidationError(f"Give at most {MAX_PAIRS}.")
    for name, value in pairs.items():
        if not 0 < len(name) <= NAME_LENGTH or len(value) > MAX_SECRET_LENGTH:
            raise ValidationError(f"A name takes 1 to {NAME_LENGTH} characters, a value at most {MAX_SECRET_LENGTH}.")
        validate_line(name + value)


class Upstream(models.Model):
    """A model provider, or another gateway."""

    class Kind(models.TextChoices):
        OPENAI = "openai", "OpenAI-compatible"
        ANTHROPIC = "anthropic", "Anthropic"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="upstreams")
    name = models.CharField(max_length=NAME_LENGTH, validators=[validate_line])
    kind = models.CharField(max_length=16, choices=Kind)
    base_url = models.CharField(max_length=2000, validators=[validate_line])
    model_globs = JsonTextField(default=list, blank=True, validators=[validate_lines])
    # The client's own credential is sent on, in place of `api_key`.
    passthrough = models.BooleanField(default=False)
    api_key = EncryptedField(default=str, blank=True, validators=[validate_api_key])
    headers = EncryptedField(default=dict, blank=True, validators=[validate_headers])
    query = EncryptedField(default=dict, blank=True, validators=[validate_query])
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="upstream_name")]

    def __str__(self) -> str:
        return self.name
