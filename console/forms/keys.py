from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from console.forms.fields import LinesField
from firewall.models import Key, Policy
from workspaces.models import NAME_LENGTH, User, Workspace


class KeyNameForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH, widget=forms.TextInput({"placeholder": "e.g. support-agent"}))


class PolicyChoice(forms.ModelChoiceField[Policy]):
    def label_from_instance(self, policy: Policy) -> str:
        if not policy.enabled:
            return f"{policy.name} (off: the default applies)"
        return f"{policy.name} (shadow mode)" if policy.shadow_mode else policy.name


class KeyForm(KeyNameForm):
    expires_at = forms.DateTimeField(
        label="Expires (UTC)",
        required=False,
        help_text="Leave empty for never.",
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M:%S"),
    )
    model_globs = LinesField(label="Models", help_text="One to a line. Leave empty for any.", example="gpt-4.1*")
    allow_ips = LinesField(
        label="Client addresses", help_text="One to a line. Leave empty for any.", example="10.0.0.0/8"
    )
    role = forms.CharField(label="Caller role", required=False, help_text="Any word. Rules can test it as caller.role.")

    def __init__(self, *args: Any, workspace: Workspace, key: Key | None = None) -> None:
        super().__init__(*args)
        policies = Policy.objects.filter(workspace=workspace).order_by("name")
        default = policies.filter(is_default=True, enabled=True).first()
        self.fields["firewall_policy"] = PolicyChoice(
            policies,
            label="Policy",
            required=False,
            empty_label=f"Workspace default ({default.name if default else 'none yet: calls are only recorded'})",
        )
        self.fields["owner"] = forms.ModelChoiceField(
            User.objects.filter(memberships__workspace=workspace).order_by("email"),
            required=False,
            empty_label="The workspace",
            help_text="The key stops when its owner leaves.",
        )
        # The name of a deleted upstream stays on offer: dropping the last one would open the key to all.
        names = dict.fromkeys([*workspace.upstreams.values_list("name", flat=True), *(key.upstreams if key else [])])
        self.fields["upstreams"] = forms.MultipleChoiceField(
            choices=[(name, name) for name in names],
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="With none ticked, the key may use all.",
        )
        if key:
            self.initial = {name: getattr(key, name) for name in self.fields}

    def clean_expires_at(self) -> datetime | None:
        moment: datetime | None = self.cleaned_data["expires_at"]
        try:
            return moment.astimezone(UTC) if moment else None
        except OverflowError:
            raise ValidationError("Enter a date between the years 1 and 9999.") from None
