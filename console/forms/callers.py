from typing import Any

from django import forms

from console.forms.editing import EditForm
from console.forms.fields import PairsField, literal_input
from console.presentation.display import one_line
from firewall.models import KnownCaller
from firewall.services.callers import files
from firewall.services.callers.rows import value_in


class CallerForm(EditForm):
    user = forms.CharField(
        help_text="Exactly as sessions, tokens or headers name them.",
        widget=literal_input("alice"),
    )
    role = forms.CharField(required=False, help_text="Any word. Rules read it as caller.role.")
    attributes = PairsField(label="Attributes", separator="=", example="customer_id = C-1001")

    def __init__(self, *args: Any, caller: KnownCaller | None = None) -> None:
        super().__init__(*args)
        self._stored: dict[str, Any] = caller.attributes if caller else {}
        field = self.fields["attributes"]
        field.help_text = 'One to a line. Rules read customer_id as caller.customer_id. Write a list as ["a", "b"].'
        field.widget.attrs["rows"] = min(len(self._stored) + 3, 15)
        if caller:
            lines = (f"{name} = {one_line(value)}" for name, value in self._stored.items())
            self.initial = {"user": caller.user, "role": caller.role, "attributes": "\n".join(lines)}

    def clean_attributes(self) -> dict[str, Any]:
        """A value that was left as it stood keeps its type."""
        stored = self._stored
        return {
            name: stored[name] if name in stored and text == one_line(stored[name]) else value_in(text)
            for name, text in self.cleaned_data["attributes"].items()
        }


class CallerImportForm(forms.Form):
    file = forms.FileField(label="CSV file", label_suffix="", widget=forms.FileInput({"accept": ".csv,.tsv,.txt"}))
    remove_missing = forms.BooleanField(
        label="Remove callers that the file does not list",
        required=False,
        help_text="Their signed sessions stop working at once.",
    )

    def clean_file(self) -> bytes:
        return bytes(self.cleaned_data["file"].read(files.MAX_FILE_BYTES + 1))
