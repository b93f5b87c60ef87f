from typing import Any

from django import forms

from console.forms.editing import EditForm
from console.forms.fields import STORED, DescribedChoices, PairsField, literal_input, secret_input
from firewall.models import McpServer
from firewall.models.mcp_servers import AUTH_FIELDS
from firewall.wire.server_names import MAX_SERVER_NAME

AUTH_LABELS = {
    "none": "None",
    "bearer": "Bearer token",
    "basic": "Username and password",
    "headers": "Headers",
    "passthrough": "The client’s own",
}
_PLAIN_FIELDS = ("name", "endpoint", "caller_header", "on_change")


class McpServerForm(EditForm):
    """A stored credential never reaches the page. Left empty it stays, and another kind of credential erases it."""

    name = forms.CharField(
        max_length=MAX_SERVER_NAME,
        help_text="Rules know its tools by it: on a server named github, create_issue is github.create_issue.",
        widget=literal_input("github"),
    )
    endpoint = forms.CharField(
        help_text="Its Streamable HTTP address. For a local server that speaks stdio, use callgate wrap instead.",
        widget=forms.URLInput({"class": "mono", "placeholder": "e.g. https://tickets.internal/mcp"}),
    )
    auth = forms.ChoiceField(label="Credential", choices=AUTH_LABELS.items(), required=False)
    token = forms.CharField(required=False, widget=secret_input())
    username = forms.CharField(required=False, widget=forms.TextInput({"autocomplete": "off"}))
    password = forms.CharField(required=False, strip=False, widget=secret_input())
    headers = PairsField(label="Headers", separator=":", example="X-Api-Key: abc123")
    caller_header = forms.CharField(
        label="Header for the caller",
        required=False,
        help_text="Optional. It tells the server the user whom Callgate has verified. No client can set it.",
        widget=literal_input("X-User-Id"),
    )
    on_change = forms.ChoiceField(
        label="When a tool’s definition changes",
        required=False,
        choices=[
            (McpServer.OnChange.WITHHOLD.value, "Agents can neither see nor call it until you accept the change."),
            (McpServer.OnChange.ALERT.value, "Agents get the new one at once. You are told here and by webhook."),
        ],
        widget=DescribedChoices,
    )

    def __init__(self, *args: Any, server: McpServer | None = None) -> None:
        super().__init__(*args)
        source = server or McpServer()
        self.initial = {name: getattr(source, name) for name in _PLAIN_FIELDS} | {"auth": source.auth_type}
        for name in AUTH_FIELDS[source.auth_type]:
            self.fields[name].help_text = "Stored. Leave empty to keep it."
            self.fields[name].widget.attrs["placeholder"] = STORED

    def changes(self) -> dict[str, Any]:
        values = self.cleaned_data
        kind = values["auth"] or self.initial["auth"]
        return {name: values[name] for name in _PLAIN_FIELDS} | {
            "auth": {"type": kind} | {name: values[name] for name in AUTH_FIELDS[kind] if values[name]},
            "on_change": values["on_change"] or self.initial["on_change"],
        }
