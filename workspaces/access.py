"""The role check that every write goes through."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.http import Http404

from workspaces.models import Membership, Role, Workspace


def require(actor: Membership, role: str) -> None:
    if not actor.has(role):
        raise PermissionDenied(f"This needs the {role} role, and yours is {actor.role}.")


def lock(workspace_id: int) -> None:
    """Keep other changes out of the workspace until this transaction ends."""
    list(Workspace.objects.select_for_update(no_key=True).filter(id=workspace_id).values("id"))


@contextmanager
def changing(actor: Membership, role: Role, *objects: models.Model) -> Iterator[None]:
    """A transaction in which `actor` holds `role` and nobody else changes their workspace.

    `objects`, which must belong to that workspace, are read again: what was fetched before the lock may be stale.
    """
    with transaction.atomic():
        lock(actor.workspace_id)
        current_role = Membership.objects.filter(id=actor.id).values_list("role", flat=True).first()
        if current_role is None:
            raise PermissionDenied("You are no longer a member of this workspace.")
        actor.role = current_role
        require(actor, role)
        for row in objects:
            rows = type(row)._default_manager.filter(workspace_id=actor.workspace_id)
            if not rows.filter(pk=row.pk).exists():
                raise Http404(f"There is no such {row._meta.verbose_name} in this workspace.")
            row.refresh_from_db()
        yield
