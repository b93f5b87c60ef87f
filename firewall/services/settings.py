from typing import Any

from firewall.models import FirewallSettings
from firewall.services.editing import assign, values_of
from workspaces import access, audit
from workspaces.models import Membership, Role


def update_settings(*, actor: Membership, **changes: Any) -> FirewallSettings:
    with access.changing(actor, Role.ADMIN):
        settings = FirewallSettings.of(actor.workspace_id)
        details = audit.difference(values_of(settings, changes), changes)
        assign(settings, changes)
        settings.full_clean()
        settings.save()
        audit.record_update(actor=actor, action="settings.updated", target=settings, details=details)
    return settings
