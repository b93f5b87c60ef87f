"""Keys list upstreams and MCP servers by name, so renaming or deleting one has to follow the name into them."""

from collections.abc import Sequence

from firewall.models import Key
from workspaces import audit
from workspaces.models import Membership

# A key keeps the name of what was deleted, with this ending, which nothing else may have. Dropping the name could
# empty a list that limits the key, and keeping it as it was would open the key to the next one that is so named.
DELETED = " (deleted)"


def rename_in_keys(fields: Sequence[str], old_name: str, new_name: str, actor: Membership) -> None:
    for key in Key.objects.filter(workspace_id=actor.workspace_id):
        before = {field: names for field in fields if old_name in (names := getattr(key, field))}
        after = {
            field: list(dict.fromkeys(new_name if name == old_name else name for name in names))
            for field, names in before.items()
        }
        if after:
            Key.objects.filter(pk=key.pk).update(**after)
            audit.record(actor=actor, action="key.updated", target=key, details=audit.difference(before, after))
