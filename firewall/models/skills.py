from django.db import models

from firewall.models.fields import validate_lines
from workspaces.fields import JsonTextField, validate_line
from workspaces.models import NAME_LENGTH, Workspace


class Skill(models.Model):
    """A named group of tools. One that is named after an MCP server sets the mode of that server's tools."""

    class Mode(models.TextChoices):
        ALLOW = "allow", "Allow"
        QUARANTINE = "quarantine", "Quarantine"
        BLOCK = "block", "Block"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="skills")
    name = models.CharField(max_length=NAME_LENGTH, validators=[validate_line])
    tool_globs = JsonTextField(default=list, blank=True, validators=[validate_lines])
    mode = models.CharField(max_length=16, choices=Mode, default=Mode.ALLOW)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="skill_name")]

    def __str__(self) -> str:
        return self.name
