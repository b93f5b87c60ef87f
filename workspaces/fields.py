"""Model fields that hold any text safely. PostgreSQL's own text and JSON types refuse NUL and lone surrogates."""

import json
import re
from typing import Any

from django.core.exceptions import ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from workspaces import secrets

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def validate_line(text: str) -> None:
    if _UNPRINTABLE.search(text):
        raise ValidationError("Use one line of text, without control characters.")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


class JsonTextField(models.Field[Any, Any]):
    """Any JSON value, kept as text. It cannot be queried into."""

    def get_internal_type(self) -> str:
        return "TextField"

    def encode(self, value: Any) -> str:
        return json.dumps(value, cls=DjangoJSONEncoder, separators=(",", ":"))

    def decode(self, text: str) -> Any:
        return json.loads(text)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None and self.null else self.encode(value)

    def from_db_value(self, text: str | None, *_: object) -> Any:
        return None if text is None else self.decode(text)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


class EncryptedField(JsonTextField):
    """A JSON value that the database only ever sees encrypted."""

    def encode(self, value: Any) -> str:
        # An empty default hides nothing, and a migration that writes it may be run with the wrong secret.
        return "" if self.has_default() and value == self.get_default() else secrets.encrypt(super().encode(value))

    def decode(self, text: str) -> Any:
        return super().decode(secrets.decrypt(text)) if text else self.get_default()
