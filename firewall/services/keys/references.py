"""Keys list upstreams and MCP servers by name, so renaming or deleting one has to follow the name into them."""

from collections import defaultdict
from collections.abc import Sequence

from firewall.models import Key
from firewall.services import sql
from workspaces import audit
from workspaces.models import Membership

# A key keeps the name of what was deleted, with this ending, which nothing else may have. Dropping the name could
# empty a list that limits the key, and keeping it as it was would open the key to the next one that is so named.
DELETED = " (deleted)"


def rename_in_keys(fields: Sequence[str], old_name: str, new_name: str, actor: Membership) -> None:
    """Call it in the transaction that records the rename, which puts it in force."""
    # Thousands of keys have few different lists, and agents wait while this holds SQLite's lock.
    alike: defaultdict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
    for key in Key.objects.filter(workspace_id=actor.workspace_id).only("name", *fields):
        before = {field: names for field in fields if old_name in (names := getattr(key, field))}
        after = {
            field: list(dict.fromkeys(new_name if name == old_name else name for name in names))
            for field, names in before.items()
        }
        for field, names in after.items():
            alike[field, tuple(names)].append(key.pk)
        if after:
            audit.note(actor=actor, action="key.updated", target=key, details=audit.difference(before, after))
    for (field, names), ids in alike.items():
        Key.objects.filter(pk__in=sql.among(ids)).update(**{field: names})
