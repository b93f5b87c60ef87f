from workspaces import access, audit
from workspaces.errors import Conflict
from workspaces.models import Membership, Role


def change_role(member: Membership, role: str, *, actor: Membership) -> Membership:
    with access.changing(actor, Role.ADMIN, member):
        access.require(actor, member.role)
        details = audit.difference({"role": member.role}, {"role": role})
        if role != Role.OWNER:
            _keep_an_owner(member)
        if role in Role.values:
            access.require(actor, role)
        set_role(member, role)
        audit.record(actor=actor, action="member.updated", target=member, details=details)
    return member


def remove_member(member: Membership, *, actor: Membership) -> None:
    """Their tokens, keys and open invitations go with them."""
    with access.changing(actor, Role.ADMIN, member):
        access.require(actor, member.role)
        _keep_an_owner(member)
        audit.record(actor=actor, action="member.removed", target=member, details={"role": member.role})
        member.delete()


def set_role(member: Membership, role: str) -> None:
    """For services that have checked who is asking."""
    member.role = role
    member.full_clean()
    member.save(update_fields=["role"])
    # An invitation is a grant that has yet to happen, and needs the right to make it.
    member.invitations.exclude(role__in=member.grantable_roles if member.has(Role.ADMIN) else []).delete()


def _keep_an_owner(leaving: Membership) -> None:
    others = Membership.objects.filter(workspace_id=leaving.workspace_id, role=Role.OWNER).exclude(pk=leaving.pk)
    if leaving.role == Role.OWNER and not others.exists():
        raise Conflict("A workspace needs an owner. Make someone else an owner first.")
