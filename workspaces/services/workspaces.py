from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from workspaces import access, audit, secrets
from workspaces.errors import Conflict
from workspaces.models import Instance, Membership, Role, User, Workspace
from workspaces.services.accounts import create_account
from workspaces.services.members import set_role


def setup_token() -> str:
    """The secret in the first-owner link. Empty once there is an account."""
    return "" if User.objects.exists() else secrets.derive("first owner")[:32]


@transaction.atomic
def create_first_owner(*, email: str, password: str, name: str) -> Membership:
    list(Instance.objects.select_for_update())
    if User.objects.exists():
        raise Conflict("This Callgate has its first owner already. Ask them for an invitation.")
    return create_workspace(name, user=create_account(email, password, is_staff=True))


@transaction.atomic
def create_workspace(name: str, *, user: User) -> Membership:
    if not user.is_staff:
        raise PermissionDenied("Only the staff of this Callgate create workspaces.")
    return _found(name, user, Role.OWNER)


@transaction.atomic
def bootstrap(*, name: str, email: str, password: str, role: Role) -> Membership:
    """For the operator. Creates the account, workspace and membership that are missing, and sets the role."""
    user = User.objects.filter(email=email.strip().lower()).first()
    user = user or User.objects.create_user(email, password, is_staff=not User.objects.exists())
    namesakes = Workspace.objects.filter(name=name).order_by("id")
    workspace = namesakes.filter(memberships__user=user).first() or namesakes.first()
    if workspace is None:
        return _found(name, user, role)
    member, joined = workspace.memberships.get_or_create(user=user, defaults={"role": role})
    if joined or member.role != role:
        set_role(member, role)
        details = {"role": role, "by": "callgate bootstrap"}
        audit.record(
            actor=member, action="member.joined" if joined else "member.updated", target=member, details=details
        )
    return member


def rename_workspace(name: str, *, actor: Membership) -> Workspace:
    with access.changing(actor, Role.ADMIN):
        workspace = actor.workspace
        details = audit.difference({"name": workspace.name}, {"name": name})
        workspace.name = name
        workspace.full_clean()
        workspace.save(update_fields=["name"])
        audit.record(actor=actor, action="workspace.updated", target=workspace, details=details)
    return workspace


def transfer_workspace(successor: Membership, *, actor: Membership) -> None:
    """The owner who hands over stays on as an admin."""
    with access.changing(actor, Role.OWNER, successor):
        if successor == actor:
            raise ValidationError({"successor": "Choose someone other than yourself."})
        set_role(successor, Role.OWNER)
        set_role(actor, Role.ADMIN)
        audit.record(
            actor=actor, action="workspace.transferred", target=actor.workspace, details={"to": str(successor)}
        )


def delete_workspace(*, actor: Membership) -> None:
    with access.changing(actor, Role.OWNER):
        Workspace.objects.filter(pk=actor.workspace_id).delete()


def _found(name: str, user: User, role: Role) -> Membership:
    workspace = Workspace(name=name)
    workspace.full_clean()
    workspace.save()
    founder = workspace.memberships.create(user=user, role=role)
    audit.record(actor=founder, action="workspace.created", target=workspace)
    return founder
