from collections.abc import Mapping
from typing import Any

from django.db import models

from workspaces.fields import printable
from workspaces.models import AuditEntry, Membership, Workspace


def record(*, actor: Membership, action: str, target: models.Model, details: Mapping[str, Any] | None = None) -> None:
    """Log a change and put it in force on every gateway. Call it in the change's transaction, before a delete.

    `details` is shown to admins, so it must hold no secret.
    """
    AuditEntry.objects.create(
        workspace_id=actor.workspace_id,
        actor=actor.user.email,
        action=action,
        target_id=target.pk,
        target_name=printable(str(target)),
        details=dict(details or {}),
    )
    Workspace.objects.filter(id=actor.workspace_id).update(revision=models.F("revision") + 1)


def record_update(*, actor: Membership, action: str, target: models.Model, details: Mapping[str, Any]) -> None:
    """As `record`, for an edit whose `details` are what changed. One that changed nothing leaves no row."""
    if details:
        record(actor=actor, action=action, target=target, details=details)


def difference(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """`{field: {"from": ..., "to": ...}}` for each field that changed."""
    return {name: {"from": before[name], "to": value} for name, value in after.items() if before[name] != value}
