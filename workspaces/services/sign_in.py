"""What single sign-on and second factors do to an account."""

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import get_random_string

from workspaces import audit
from workspaces.fields import printable
from workspaces.models import Invitation, User
from workspaces.services import invitations


@transaction.atomic
def admit(email: str) -> User:
    """The account of an address that the identity provider has verified. An invited address gets one, and joins."""
    email = email.strip().lower()
    user = User.objects.select_for_update().filter(email=email).first() or _join(email)
    if EmailAddress.objects.filter(user=user, verified=True).exists():
        return user
    EmailAddress.objects.update_or_create(user=user, email=email, defaults={"verified": True, "primary": True})
    if user.has_usable_password() and not user.is_staff:
        # Any admin may invite any address and take the link, so the password need not be the address's owner's.
        user.set_unusable_password()
        user.save(update_fields=["password"])
        record(user, "member.password_switched_off")
    return user


def _join(email: str) -> User:
    invited = Invitation.objects.filter(email=email, expires_at__gt=timezone.now()).order_by("workspace_id")
    if not invited:
        raise PermissionDenied(f"{email} has no account here and no open invitation. Ask an admin to invite you.")
    user = User.objects.create_user(email)
    for invitation in invited:
        invitations.accept(invitation, user=user)
    return user


@transaction.atomic
def switch_off_two_factor(user: User) -> bool:
    """For someone who has lost both their authenticator and their recovery codes. False if it was off."""
    was_on = bool(Authenticator.objects.filter(user=user).delete()[0])
    if was_on:
        record(user, "member.two_factor_switched_off")
    return was_on


def reset_password(email: str, *, with_two_factor: bool) -> str:
    """For the operator. Returns the new password."""
    user = User.objects.filter(email=printable(email).strip().lower()).first()
    if user is None:
        raise ValidationError(f"There is no account for {printable(email)}.")
    user.set_password(password := get_random_string(20))
    with transaction.atomic():
        user.save(update_fields=["password"])
        record(user, "member.password_reset_by_operator")
        if with_two_factor:
            switch_off_two_factor(user)
    return password


@transaction.atomic
def record(user: User, action: str) -> None:
    """An account has no audit log of its own, so each of its workspaces hears of the change."""
    for membership in user.memberships.order_by("workspace_id"):
        audit.record(actor=membership, action=action, target=membership)
