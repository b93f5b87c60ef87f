"""Reading the parameters of a URL, for pages and the API alike."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError


class QueryForm(forms.Form):
    def given(self) -> dict[str, Any]:
        """Raises `ValidationError`, by field."""
        if not self.is_valid():
            raise ValidationError(self.errors.as_data())
        return self.cleaned_data


def whole_number(text: str) -> int | None:
    """None unless it is plain digits, and few enough for the database."""
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 18 else None


def number_in(data: Mapping[str, Any], name: str) -> int | None:
    return whole_number(str(data.get(name, "")))
