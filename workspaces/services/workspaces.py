import logging

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from workspaces import access, audit, secrets
from workspaces.errors import Conflict
from workspaces.models import Instance, Membership, Role, User, Workspace
from workspaces.services.accounts import draft_account
from workspaces.services.members import set_role

logger = logging.getLogger(__name__)


def setup_token() -> str:
    """The secret in the first-owner link. Empty once there is an account."""
    return "" if User.objects.exists() else secrets.derive("first owner")[:32]


def create_first_owner(*, email: str, password: str, name: str) -> Membership:
    account = draft_account(email, password)
    with transaction.atomic():
        list(Instance.objects.select_for_update())
        if User.objects.exists():
            raise Conflict("This Callgate has its first owner already. Ask them for an invitation.")
        return create_workspace(name, user=User.objects.add(account, is_staff=True))


@transaction.atomic
def create_workspace(name: str, *, user: User) -> Membership:
    if not user.is_staff:
        raise PermissionDenied("Only the staff of this Callgate create workspaces.")
    return _found(name, user, Role.OWNER)


def bootstrap(*, name: str, email: str, password: str, role: Role | None = None) -> Membership:
    """For the operator: creates the account, workspace and membership that are missing.

    Without `role` a new member is an owner, and one who exists keeps theirs. While there is no staff, an owner is.
    """
    user = User.objects.filter(email=email.strip().lower()).first() or User.objects.draft(email, password)
    with transaction.atomic():
        if user.pk is None:
            User.objects.add(user)
        namesakes = Workspace.objects.filter(name=name).order_by("id")
        workspace = namesakes.filter(memberships__user=user).first() or namesakes.first()
        member = _place(user, workspace, role) if workspace else _found(name, user, role or Role.OWNER)
        if member.role == Role.OWNER and not User.objects.filter(is_staff=True).exists():
            user.is_staff = True
            user.save(update_fields=["is_staff"])
    return member


def rename_workspace(name: str, *, actor: Membership) -> Workspace:
    with access.changing(actor, Role.ADMIN):
        workspace = actor.workspace
        workspace.refresh_from_db()
        details = audit.difference({"name": workspace.name}, {"name": name})
        workspace.name = name
        workspace.full_clean()
        workspace.save(update_fields=["name"])
        audit.record_update(actor=actor, action="workspace.updated", target=workspace, details=details)
    return workspace


def transfer_workspace(successor: Membership, *, actor: Membership) -> None:
    """The owner who hands over stays on as an admin."""
    with access.changing(actor, Role.OWNER, successor):
        if successor == actor:
            raise ValidationError({"successor": "Choose someone other than yourself."})
        set_role(successor, Role.OWNER, actor=actor)
        set_role(actor, Role.ADMIN, actor=actor)
        audit.record(
            actor=actor, action="workspace.transferred", target=actor.workspace, details={"to": str(successor)}
        )


def delete_workspace(*, actor: Membership) -> None:
    """Its audit log goes with it, so the server's own log is the record."""
    who, name = str(actor), actor.workspace.name
    with access.changing(actor, Role.OWNER):
        Workspace.objects.filter(pk=actor.workspace_id).delete()
    logger.warning("%s deleted workspace %s, %r", who, actor.workspace_id, name)


def _place(user: User, workspace: Workspace, role: Role | None) -> Membership:
    access.lock(workspace.pk)
    member, joined = workspace.memberships.get_or_create(user=user, defaults={"role": role or Role.OWNER})
    by = {"by": "callgate bootstrap"}
    if joined:
        audit.record(actor=member, action="member.joined", target=member, details={"role": member.role} | by)
    elif role and role != member.role:
        details = audit.difference({"role": member.role}, {"role": role})
        set_role(member, role, actor=member)
        audit.record(actor=member, action="member.updated", target=member, details=details | by)
    return member


def _found(name: str, user: User, role: Role) -> Membership:
    workspace = Workspace(name=name)
    workspace.full_clean()
    workspace.save()
    founder = workspace.memberships.create(user=user, role=role)
    audit.record(actor=founder, action="workspace.created", target=workspace)
    return founder
