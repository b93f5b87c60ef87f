import logging
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.mail import send_mail
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from workspaces import access, audit, secrets
from workspaces.errors import Conflict
from workspaces.models import Invitation, Membership, Role, User
from workspaces.services.accounts import draft_account

logger = logging.getLogger(__name__)

_EMAIL_RETRY = timedelta(minutes=5)


def invite(*, actor: Membership, origin: str, email: str, role: str) -> tuple[Invitation, str]:
    """Return the invitation and its link. It replaces an earlier one for the same address."""
    token, now = secrets.generate(""), timezone.now()
    link = origin + reverse("invitation_accept", args=[token])
    invitation = Invitation(
        workspace_id=actor.workspace_id,
        email=email.strip().lower(),
        role=role,
        invited_by=actor,
        digest=secrets.digest(token),
        expires_at=now + Invitation.LIFETIME,
    )
    if settings.EMAIL_HOST:
        invitation.unsent_link, invitation.next_email_at = link, now
    with access.changing(actor, Role.ADMIN):
        invitation.full_clean()
        access.require(actor, role)
        if actor.workspace.memberships.filter(user__email=invitation.email).exists():
            raise ValidationError({"email": "This person is a member already."})
        for earlier in actor.workspace.invitations.filter(email=invitation.email):
            revoke_invitation(earlier, actor=actor)
        invitation.save()
        audit.record(actor=actor, action="invitation.created", target=invitation, details={"role": role})
    return invitation, link


def revoke_invitation(invitation: Invitation, *, actor: Membership) -> None:
    with access.changing(actor, Role.ADMIN, invitation):
        access.require(actor, invitation.role)
        audit.record(actor=actor, action="invitation.revoked", target=invitation)
        invitation.delete()


def find_invitation(token: str) -> Invitation | None:
    open_ones = Invitation.objects.filter(expires_at__gt=timezone.now())
    return open_ones.select_related("workspace", "invited_by__user").filter(digest=secrets.digest(token)).first()


def accept(invitation: Invitation, *, user: User | None, password: str = "") -> Membership:
    """`user` is the signed-in holder of the invited address. Without one, an account is made."""
    if user and user.email != invitation.email:
        raise PermissionDenied("This invitation is for another address.")
    account = user or draft_account(invitation.email, password)
    with transaction.atomic():
        access.lock(invitation.workspace_id)
        if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
            raise Conflict("This invitation has been used or withdrawn.")
        user = user or User.objects.add(account)
        member, joined = invitation.workspace.memberships.get_or_create(user=user, defaults={"role": invitation.role})
        if joined:
            details = {"role": member.role, "invited_by": str(invitation.invited_by)}
            audit.record(actor=member, action="member.joined", target=member, details=details)
    return member


def send_due_emails() -> None:
    now = timezone.now()
    due = Invitation.objects.filter(next_email_at__lte=now, expires_at__gt=now)
    for invitation in due.select_related("workspace", "invited_by__user"):
        # Whoever moves the time on has the email to itself.
        if not due.filter(pk=invitation.pk).update(next_email_at=now + _EMAIL_RETRY):
            continue
        subject = f"Join {invitation.workspace} on Callgate"
        body = (
            f"{invitation.invited_by} has invited you to {invitation.workspace} with the {invitation.role} role.\n\n"
            f"{invitation.unsent_link}\n\nThe link works once, for {Invitation.LIFETIME.days} days.\n"
        )
        try:
            send_mail(subject, body, None, [invitation.email])
        except OSError as error:
            logger.warning("Could not email invitation %s: %s", invitation.pk, error)
        else:
            Invitation.objects.filter(pk=invitation.pk).update(unsent_link=None, next_email_at=None)
