from django import forms

from console.forms.editing import EditForm
from console.forms.fields import DescribedChoices, LinesField
from firewall.models import Skill
from workspaces.models import NAME_LENGTH


class SkillForm(EditForm):
    name = forms.CharField(
        max_length=NAME_LENGTH, help_text="With an MCP server’s name, the skill holds all of that server’s tools."
    )
    tool_globs = LinesField(
        label="Tools",
        help_text="Globs, one to a line, as in a rule. Leave empty for a server, or a skill that agents name.",
        example="pdf.*",
    )
    mode = forms.ChoiceField(
        initial=Skill.Mode.ALLOW.value,
        choices=[
            (Skill.Mode.ALLOW.value, "The policy alone decides. Rules can name the skill."),
            (Skill.Mode.QUARANTINE.value, "A call that the policy would pass waits for a person’s approval."),
            (Skill.Mode.BLOCK.value, "Its tools are hidden and every call is denied, whatever the policy says."),
        ],
        widget=DescribedChoices,
    )
