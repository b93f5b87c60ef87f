from typing import Any

from django.core.exceptions import ValidationError

from firewall.models import Upstream
from firewall.net import guard
from firewall.services.keys.references import DELETED, rename_in_keys
from workspaces import access, audit
from workspaces.models import Membership, Role

_SECRETS = ("api_key", "headers", "query")
_AUDITED = ("name", "kind", "base_url", "model_globs", "passthrough")


def create_upstream(*, actor: Membership, **fields: Any) -> Upstream:
    upstream = Upstream(workspace_id=actor.workspace_id)
    with access.changing(actor, Role.ADMIN):
        _save(upstream, fields)
        audit.record(actor=actor, action="upstream.created", target=upstream, details=_facts(upstream))
    return upstream


def update_upstream(upstream: Upstream, *, actor: Membership, **changes: Any) -> Upstream:
    with access.changing(actor, Role.ADMIN, upstream):
        before, stored = _facts(upstream), {name: getattr(upstream, name) for name in _SECRETS}
        # Otherwise anyone who may edit the address could have the stored secrets sent to themselves.
        moves = changes.get("base_url", upstream.base_url).rstrip("/") != upstream.base_url.rstrip("/")
        if moves and (withheld := [name for name in _SECRETS if stored[name] and name not in changes]):
            raise ValidationError(dict.fromkeys(withheld, "Give this again, or erase it, to change the base URL."))
        _save(upstream, changes)
        if upstream.name != before["name"]:
            rename_in_keys(["upstreams"], before["name"], upstream.name, actor)
        details = audit.difference(before, _facts(upstream))
        for name, old in stored.items():
            if (new := getattr(upstream, name)) != old:
                details[name] = "replaced" if old and new else "set" if new else "erased"
        audit.record_update(actor=actor, action="upstream.updated", target=upstream, details=details)
    return upstream


def delete_upstream(upstream: Upstream, *, actor: Membership) -> None:
    with access.changing(actor, Role.ADMIN, upstream):
        rename_in_keys(["upstreams"], upstream.name, upstream.name + DELETED, actor)
        audit.record(actor=actor, action="upstream.deleted", target=upstream)
        upstream.delete()


def _facts(upstream: Upstream) -> dict[str, Any]:
    return {name: getattr(upstream, name) for name in _AUDITED}


def _save(upstream: Upstream, changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        setattr(upstream, name, value)
    upstream.clean_fields()
    try:
        guard.check_url(upstream.base_url)
    except guard.AddressRefused as refusal:
        raise ValidationError({"base_url": str(refusal)}) from None
    if Upstream.objects.filter(workspace_id=upstream.workspace_id, name=upstream.name).exclude(pk=upstream.pk).exists():
        raise ValidationError({"name": "Another upstream has this name."})
    if upstream.name.endswith(DELETED):
        raise ValidationError({"name": f"A name cannot end with{DELETED}."})
    upstream.save()
