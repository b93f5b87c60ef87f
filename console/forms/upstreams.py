from typing import Any

from django import forms

from console.forms.editing import EditForm
from console.forms.fields import STORED, LinesField, PairsField, secret_input
from console.presentation.providers import PROVIDERS
from firewall.models import Upstream
from workspaces.models import NAME_LENGTH

SECRETS = {"api_key": "API key", "headers": "Extra headers", "query": "Query parameters"}


class UpstreamForm(EditForm):
    """Stored secrets never reach the page. Left empty they stay, and `forget` erases them."""

    name = forms.CharField(max_length=NAME_LENGTH)
    kind = forms.ChoiceField(label="API", choices=Upstream.Kind.choices)
    base_url = forms.CharField(
        label="Base URL",
        help_text="As the provider’s own SDK takes it: for OpenAI’s that ends in /v1, for Anthropic’s it does not.",
        widget=forms.URLInput({"class": "mono"}),
    )
    api_key = forms.CharField(
        label=SECRETS["api_key"],
        required=False,
        help_text="The provider’s key. A local model may need none.",
        widget=secret_input(),
    )
    model_globs = LinesField(
        label="Models",
        help_text="One to a line. Leave empty to take any that no other upstream lists.",
        example="gpt-*",
    )
    headers = PairsField(label=SECRETS["headers"], separator=":", example="X-Team: research")
    query = PairsField(label=SECRETS["query"], separator="=", example="api-version=2024-10-21")
    passthrough = forms.BooleanField(
        label="Pass on the client’s own credential",
        required=False,
        help_text="For a subscription sign-in or another gateway’s key. The agent then sends its Callgate key "
        "as X-Callgate-Key.",
    )

    def __init__(self, *args: Any, upstream: Upstream | None = None) -> None:
        super().__init__(*args)
        stored = [name for name in SECRETS if upstream and getattr(upstream, name)]
        for name in stored:
            self.fields[name].help_text = "Stored. Leave empty to keep it; what you enter replaces it."
            self.fields[name].widget.attrs["placeholder"] = STORED
        self.fields["forget"] = forms.MultipleChoiceField(
            label="Erase what is stored",
            choices=[(name, SECRETS[name]) for name in stored],
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        source = upstream or PROVIDERS[0]
        self.initial = {name: getattr(source, name, None) for name in self.fields if name not in SECRETS}

    def changes(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        forget = values.pop("forget")
        return {name: value for name, value in values.items() if value or name not in SECRETS or name in forget}
