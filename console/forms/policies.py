"""Forms for a policy as a whole. Limits and choices are the engine's, and so is the last word on validity."""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from console.display import encodable
from firewall.engine import schema
from firewall.engine.call import Payload
from firewall.engine.jsontext import JsonObject
from firewall.engine.sentences import STAGE_LABELS
from firewall.engine.validation import parse_sample
from firewall.packs import catalogue
from firewall.services.policies import as_validation_error
from firewall.services.policy_files import files


class DescribedChoices(forms.RadioSelect):
    template_name = "forms/described_choices.html"


def _described(label: str, names: tuple[str, ...], **descriptions: str) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label, choices=[(name, descriptions[name]) for name in names], widget=DescribedChoices
    )


def _code(rows: int, example: str) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "mono grows", "spellcheck": "false", "placeholder": example})


class NewPolicyForm(forms.Form):
    name = forms.CharField(max_length=schema.MAX_NAME, widget=forms.TextInput({"autofocus": True}))
    template = forms.ChoiceField(
        choices=lambda: [(pack.name, pack.title) for pack in catalogue.templates()], required=False
    )
    is_default = forms.BooleanField(
        label="Make it the default", required=False, help_text="Keys that have no policy of their own follow it."
    )
    shadow_mode = forms.BooleanField(
        label="Start in shadow mode", required=False, help_text="Record what it would block, and block nothing yet."
    )

    def document(self) -> JsonObject:
        given = dict(self.cleaned_data)
        template = catalogue.template(given.pop("template"))
        start = template.document() if template else {}
        return start | given | {"shadow_mode": given["shadow_mode"] or start.get("shadow_mode", False)}


class PolicySettingsForm(forms.Form):
    name = forms.CharField(max_length=schema.MAX_NAME)
    enabled = forms.BooleanField(required=False, help_text="While it is off, its keys follow the default policy.")
    is_default = forms.BooleanField(
        label="The workspace's default", required=False, help_text="Keys that have no policy of their own follow it."
    )
    shadow_mode = forms.BooleanField(required=False, help_text="Record what it would block, and block nothing.")
    default_verdict = _described(
        "When no rule matches",
        schema.DEFAULT_VERDICTS,
        allow="The call passes.",
        audit="The call passes, and is marked for attention.",
        deny="The call is refused, so the rules are an allow-list.",
    )
    on_inbound_deny = _described(
        "When a denied tool is offered to the model",
        schema.ON_INBOUND_DENY,
        strip="Remove the tool, and let the request go on.",
        reject="Refuse the whole request.",
    )
    on_response_deny = _described(
        "When the model makes a denied call",
        schema.ON_RESPONSE_DENY,
        rewrite="Put the block message in its place, so that the conversation can go on.",
        reject="Answer the agent with an error.",
    )
    public_message = forms.CharField(
        required=False,
        max_length=schema.MAX_MESSAGE,
        widget=forms.Textarea({"rows": 2}),
        help_text="Replaces the block message, which names the tool and the rule. For agents that customers talk to.",
    )


class ImportForm(forms.Form):
    file = forms.FileField(
        label="YAML or JSON file", required=False, widget=forms.FileInput({"accept": ".yaml,.yml,.json"})
    )
    text = forms.CharField(
        label="Or paste it",
        required=False,
        strip=False,
        widget=_code(10, 'name: Production\nrules:\n  - tool_name_glob: "*.exec"\n    verdict: deny'),
    )

    def clean(self) -> dict[str, Any]:
        upload, text = self.cleaned_data.get("file"), self.cleaned_data.get("text", "")
        if self.errors:
            return {}
        if not upload and not text.strip():
            raise ValidationError({"file": "Choose a file, or paste a policy below."})
        data = upload.read(files.MAX_FILE_BYTES + 1) if upload else text.encode(errors="replace")
        try:
            return {"document": files.read_policy(data).document}
        except files.FileError as error:
            raise ValidationError({"file" if upload else "text": list(map(str, error.mistakes))}) from None


class SampleCallForm(forms.Form):
    tool_name = forms.CharField(
        widget=forms.TextInput(
            {"class": "mono", "placeholder": "shell.exec", "list": "seen-tools", "autocomplete": "off"}
        )
    )
    stage = forms.ChoiceField(choices=[(stage, f"{STAGE_LABELS[stage]} ({stage})") for stage in schema.STAGES])
    arguments = forms.CharField(
        required=False, widget=_code(4, '{"command": "ls"}'), help_text="JSON, as the model would write it."
    )
    result = forms.CharField(required=False, widget=_code(4, ""), help_text="What the tool returned: text or JSON.")
    skill_name = forms.CharField(label="Skill", required=False)
    destination = forms.CharField(required=False)
    key = forms.CharField(label="Key name", required=False)
    user = forms.CharField(required=False)
    role = forms.CharField(required=False)
    attributes = forms.JSONField(label="Caller attributes", required=False, widget=_code(1, '{"team": "billing"}'))
    from_event = forms.CharField(required=False, widget=forms.HiddenInput)

    @staticmethod
    def data_of(sample: schema.SampleCall) -> dict[str, Any]:
        caller = sample.to_call().caller
        return {
            **{name: getattr(sample, name) for name in ("tool_name", "stage", "skill_name", "destination")},
            **{name: getattr(caller, name) or "" for name in ("key", "user", "role")},
            "arguments": as_text(sample.arguments),
            "result": as_text(sample.result),
            "attributes": as_text(caller.attributes or None),
        }

    def document(self) -> JsonObject:
        given = {name: value for name, value in self.cleaned_data.items() if value and name != "from_event"}
        given.pop("arguments" if given["stage"] == "result" else "result", None)
        if "arguments" in given and not (payload := Payload.of_arguments(given["arguments"])).fault:
            given["arguments"] = payload.value
        caller = {name: given.pop(name) for name in ("key", "user", "role", "attributes") if name in given}
        return given | {"caller": caller}

    def sample(self) -> schema.SampleCall:
        with as_validation_error():
            return parse_sample(self.document())


def as_text(value: Any, indent: int | None = 2) -> str:
    if value is None or isinstance(value, str):
        return encodable(value or "")
    return encodable(json.dumps(value, indent=indent, ensure_ascii=False, default=float))
