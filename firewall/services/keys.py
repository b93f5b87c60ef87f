from typing import Any

from django.core.exceptions import ValidationError

from firewall.models import Key, Policy, Upstream
from workspaces import access, audit, secrets
from workspaces.models import Membership, Role

_AUDITED = ("name", "firewall_policy_id", "role", "expires_at", "upstreams", "model_globs", "allow_ips")


def create_key(*, actor: Membership, **fields: Any) -> tuple[Key, str]:
    """Return the key and its secret, which is not kept."""
    secret = secrets.generate("cgk_")
    key = Key(workspace_id=actor.workspace_id, digest=secrets.digest(secret), prefix=secrets.prefix(secret))
    with access.changing(actor, Role.DEVELOPER):
        _save(key, fields)
        details = {name: value for name, value in _facts(key).items() if value}
        audit.record(actor=actor, action="key.created", target=key, details=details)
    return key, secret


def update_key(key: Key, *, actor: Membership, **changes: Any) -> Key:
    with access.changing(actor, Role.DEVELOPER, key):
        before = _facts(key)
        _save(key, changes)
        details = audit.difference(before, _facts(key))
        audit.record_update(actor=actor, action="key.updated", target=key, details=details)
    return key


def revoke_key(key: Key, *, actor: Membership) -> None:
    with access.changing(actor, Role.DEVELOPER, key):
        audit.record(actor=actor, action="key.revoked", target=key)
        key.delete()


def _facts(key: Key) -> dict[str, Any]:
    return {name: getattr(key, name) for name in _AUDITED} | {"owner": key.owner.email if key.owner else None}


def _save(key: Key, changes: dict[str, Any]) -> None:
    # What stands for a deleted upstream may stay on a key that has it.
    known = {*key.upstreams, *Upstream.objects.filter(workspace_id=key.workspace_id).values_list("name", flat=True)}
    for name, value in changes.items():
        setattr(key, name, value)
    key.full_clean(exclude=["firewall_policy", "owner"])
    problems = {}
    policies = Policy.objects.filter(workspace_id=key.workspace_id)
    if key.firewall_policy_id and not policies.filter(pk=key.firewall_policy_id).exists():
        problems["firewall_policy_id"] = "There is no such policy in this workspace."
    if key.owner_id and not Membership.objects.filter(workspace_id=key.workspace_id, user_id=key.owner_id).exists():
        problems["owner"] = "The owner must be a member of this workspace."
    if unknown := [name for name in key.upstreams if name not in known]:
        problems["upstreams"] = f'There is no upstream named "{unknown[0]}".'
    if problems:
        raise ValidationError(problems)
    key.save()
