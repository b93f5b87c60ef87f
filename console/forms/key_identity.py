"""The key form's part on identity. Its fields are named as the service names them in a refusal: `identity.mode`."""

from collections.abc import Mapping
from typing import Any

from django import forms

from console.forms.fields import STORED, literal_input
from firewall.models.identity import SETTINGS_OF_MODE, IdentityMode, IdentitySettings

PREFIX = "identity."


def identity_fields(stored: IdentitySettings) -> dict[str, forms.Field]:
    def setting(label: str, help_text: str = "", example: str = "") -> forms.CharField:
        return forms.CharField(label=label, help_text=help_text, required=False, widget=literal_input(example))

    secret_help = "Your app signs sessions with it. It is encrypted and never shown again, so copy it before you save."
    fields = {
        "mode": forms.ChoiceField(label="Callers are known by", choices=IdentityMode.choices, required=False),
        "secret": forms.CharField(
            label="Signing secret",
            required=False,
            help_text="Stored. Leave empty to keep it; a new one ends every session." if stored.secret else secret_help,
            widget=forms.PasswordInput(
                {"autocomplete": "new-password", "class": "mono", "placeholder": STORED if stored.secret else ""},
                render_value=True,
            ),
        ),
        "jwks_url": setting("JWKS URL", example="https://login.example.com/.well-known/jwks.json"),
        "issuer": setting("Issuer", "The token’s iss, exactly.", "https://login.example.com/"),
        "audience": setting("Audience", "The token’s aud, or one of them.", "support-agent"),
        "user_claim": setting("Claim for the user"),
        "role_claim": setting("Claim for the role", "A role in the directory outranks it."),
    }
    for name in ("mode", *SETTINGS_OF_MODE[IdentityMode.JWT]):
        fields[name].initial = getattr(stored, name)
    return {PREFIX + name: field for name, field in fields.items()}


def identity_in(values: Mapping[str, Any]) -> dict[str, str]:
    """The chosen mode's settings. The other modes' fields are only hidden, and so are posted too."""
    mode = values[PREFIX + "mode"]
    settings = {name: values[PREFIX + name] for name in SETTINGS_OF_MODE[mode]}
    return {"mode": mode} | {name: value for name, value in settings.items() if value or name != "secret"}
