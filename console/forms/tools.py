"""Choosing among discovered tools, on the page and in the API."""

from django import forms

from console.forms.query_strings import QueryForm
from firewall.services.tools.coverage import COVERED, GAP, Coverage
from firewall.services.tools.discovered import SURFACES, SeenTool


class ToolFilterForm(QueryForm):
    q = forms.Field(required=False, label="Search", help_text="A piece of the name in either case, or a glob.")
    coverage = forms.ChoiceField(required=False, choices=[(GAP, "Gaps"), (COVERED, "Covered")])
    surface = forms.ChoiceField(required=False, choices=[(surface, surface) for surface in SURFACES])

    def select(self, found: Coverage) -> list[SeenTool]:
        """Raises `ValidationError`, by field."""
        return found.select(**{name: (value or "").strip() for name, value in self.given().items()})
