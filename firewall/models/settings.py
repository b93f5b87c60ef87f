from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from workspaces.models import Workspace


class FirewallSettings(models.Model):
    """A workspace that has changed none of these has no row."""

    DEFAULT_RETENTION_DAYS = 90

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="firewall_settings")
    retention_days = models.IntegerField(
        default=DEFAULT_RETENTION_DAYS, validators=[MinValueValidator(1), MaxValueValidator(3650)]
    )
    store_arguments = models.BooleanField(default=True)

    class Meta:
        verbose_name_plural = "firewall settings"

    def __str__(self) -> str:
        return "firewall settings"

    @classmethod
    def of(cls, workspace_id: int) -> Self:
        return cls.objects.filter(workspace_id=workspace_id).first() or cls(workspace_id=workspace_id)
