"""Form fields for lists, pairs and roles."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from workspaces.models import Role

# The placeholder of a field whose stored secret never reaches the page.
STORED = "••••••••"

ROLE_POWERS = {
    Role.MEMBER: "Reads policies, presets and Discovered Tools.",
    Role.DEVELOPER: "Also writes policies and keys, and reads events.",
    Role.ADMIN: "Also manages members, upstreams and settings.",
    Role.OWNER: "Also transfers or deletes the workspace.",
}


def literal_input(example: str = "") -> forms.TextInput:
    return forms.TextInput({"class": "mono", "spellcheck": "false", "placeholder": example and f"e.g. {example}"})


def secret_input() -> forms.PasswordInput:
    return forms.PasswordInput({"autocomplete": "new-password", "class": "mono"}, render_value=True)


def code_area(rows: int, example: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "mono grows", "spellcheck": "false", "placeholder": example})


def literal_textarea(example: str) -> forms.Textarea:
    return forms.Textarea({"rows": 2, "class": "mono", "spellcheck": "false", "placeholder": f"e.g. {example}"})


class LinesField(forms.CharField):
    """A list of texts, typed one to a line or with commas."""

    def __init__(self, *, label: str, help_text: str, example: str) -> None:
        super().__init__(label=label, help_text=help_text, required=False, widget=literal_textarea(example))

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [entry.strip() for entry in re.split("[,\n]", super().clean(value)) if entry.strip()]


class PairsField(forms.CharField):
    """Names with values, a pair to a line."""

    def __init__(self, *, label: str, separator: str, example: str) -> None:
        self.separator, self.example = separator, example
        super().__init__(label=label, help_text="One to a line.", required=False, widget=literal_textarea(example))

    def clean(self, value: Any) -> dict[str, str]:
        pairs = {}
        for number, line in enumerate(super().clean(value).split("\n"), 1):
            name, separator, text = (part.strip() for part in line.partition(self.separator))
            if not line.strip():
                continue
            if not name or not separator:
                raise ValidationError(f"Write line {number} as a name and a value, like “{self.example}”.")
            if name in pairs:
                raise ValidationError(f"Line {number} repeats a name.")
            pairs[name] = text
        return pairs


class DescribedChoices(forms.RadioSelect):
    template_name = "forms/described_choices.html"


def role_field(roles: list[Role]) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[(role.value, ROLE_POWERS[role]) for role in roles], widget=DescribedChoices)
