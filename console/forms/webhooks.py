from typing import Any

from django import forms

from console.forms.editing import EditForm
from console.forms.fields import STORED
from firewall.models import Webhook
from firewall.models.webhooks import Kind
from workspaces.models import NAME_LENGTH


class WebhookForm(EditForm):
    """The stored URL and secret never reach the page. Left empty they stay."""

    url = forms.CharField(
        label="URL",
        help_text="A Slack incoming webhook, or any address that takes a POST.",
        widget=forms.URLInput({"class": "mono", "autocomplete": "off"}),
    )
    name = forms.CharField(max_length=NAME_LENGTH, required=False, help_text="Leave empty to use the URL’s host.")
    events = forms.MultipleChoiceField(
        label="Send a message when", choices=Kind.choices, initial=Kind.values, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, *args: Any, webhook: Webhook | None = None) -> None:
        super().__init__(*args)
        if webhook:
            url = self.fields["url"]
            url.required, url.widget.attrs["placeholder"] = False, f"{webhook.host}/{STORED}"
            url.help_text = "Stored. Leave empty to keep it. A new URL gets a new signing secret."
            self.fields["enabled"] = forms.BooleanField(label="Enabled", required=False)
            self.fields["new_secret"] = forms.BooleanField(
                label="Make a new signing secret", required=False, help_text="The old one stops at once."
            )
            self.initial = {"name": webhook.name, "events": webhook.events, "enabled": webhook.enabled}

    def changes(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        if values.pop("new_secret", False) or values["url"]:
            values["secret"] = ""
        if not values["url"]:
            del values["url"]
        return values
