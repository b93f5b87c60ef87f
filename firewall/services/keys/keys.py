from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from firewall.models import Key, McpServer, Policy, Upstream
from firewall.services.editing import assign, values_of
from firewall.services.keys.identity import changed_identity
from firewall.wire.identity_headers import KEY_PREFIX
from workspaces import access, audit, secrets
from workspaces.models import Membership, Role

_AUDITED = (
    *("name", "firewall_policy_id", "role", "expires_at", "upstreams", "model_globs", "allow_ips"),
    *("mcp_servers", "hook_servers", "hook_denial"),
)
_NAME_LISTS = (
    ("upstreams", Upstream, "upstream"),
    ("mcp_servers", McpServer, "MCP server"),
    ("hook_servers", McpServer, "MCP server"),
)


def create_key(*, actor: Membership, **fields: Any) -> tuple[Key, str]:
    """Return the key and its secret, which is not kept."""
    secret = secrets.generate(KEY_PREFIX)
    key = Key(workspace_id=actor.workspace_id, digest=secrets.digest(secret), prefix=secrets.prefix(secret))
    with access.changing(actor, Role.DEVELOPER):
        if fields.get("hook_servers"):
            _require_admin(actor)
        blank = _facts(key)
        _save(key, fields)
        details = {name: value for name, value in _facts(key).items() if value != blank[name]}
        audit.record(actor=actor, action="key.created", target=key, details=details)
    return key, secret


def update_key(key: Key, *, actor: Membership, **changes: Any) -> Key:
    with access.changing(actor, Role.DEVELOPER, key):
        # Every field counts: its policy, expiry, addresses, and even its name decide who is handed the credentials.
        if key.hook_servers or changes.get("hook_servers"):
            _require_admin(actor)
        before, old_secret = _facts(key), key.identity_settings.secret
        _save(key, changes)
        details = audit.difference(before, _facts(key))
        if old_secret and key.identity_settings.secret not in ("", old_secret):
            details["identity.secret"] = "replaced"
        audit.record_update(actor=actor, action="key.updated", target=key, details=details)
    return key


def revoke_key(key: Key, *, actor: Membership) -> None:
    with access.changing(actor, Role.DEVELOPER, key):
        audit.record(actor=actor, action="key.revoked", target=key)
        key.delete()


def _require_admin(actor: Membership) -> None:
    if not actor.has(Role.ADMIN):
        raise PermissionDenied("A key with hook_servers is handed their credentials, so only an admin may change it.")


def _facts(key: Key) -> dict[str, Any]:
    described = {"owner": key.owner.email if key.owner else None, "identity": key.identity_settings.shown()}
    return values_of(key, _AUDITED) | described


def _save(key: Key, changes: dict[str, Any]) -> None:
    # What stands for a deleted upstream or server may stay on a key that has it.
    held = {field: getattr(key, field) for field, _, _ in _NAME_LISTS}
    if "identity" in changes:
        changes = changes | {"identity": changed_identity(key.identity, changes["identity"] or {"mode": "none"})}
    assign(key, changes)
    key.full_clean(exclude=["firewall_policy", "owner"])
    problems = {}
    policies = Policy.objects.filter(workspace_id=key.workspace_id)
    if key.firewall_policy_id and not policies.filter(pk=key.firewall_policy_id).exists():
        problems["firewall_policy_id"] = "There is no such policy in this workspace."
    if key.owner_id and not Membership.objects.filter(workspace_id=key.workspace_id, user_id=key.owner_id).exists():
        problems["owner"] = "The owner must be a member of this workspace."
    for field, model, noun in _NAME_LISTS:
        known = {*held[field], *model.objects.filter(workspace_id=key.workspace_id).values_list("name", flat=True)}
        if unknown := [name for name in getattr(key, field) if name not in known]:
            problems[field] = f'There is no {noun} named "{unknown[0]}".'
    if problems:
        raise ValidationError(problems)
    key.save()
