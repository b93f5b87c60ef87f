"""From a policy's row to what the engine runs."""

import threading
from datetime import datetime

from firewall.engine import schema
from firewall.engine.compiler import CompiledPolicy, compile_policy
from firewall.engine.jsontext import JsonObject
from firewall.engine.validation import parse_policy, to_document
from firewall.models import Key, Policy, PolicyVersion

MAX_CACHED_POLICIES = 512

# Only the version last asked for is kept of each policy.
_compiled: dict[int, tuple[tuple[int, datetime], CompiledPolicy]] = {}
# After an edit, all the keys of a policy ask for it at once.
_compiling = threading.Lock()


def stored_document(policy: Policy, version: int | None = None) -> JsonObject:
    """A fresh copy of what the policy says, or said in an earlier version. Raises `PolicyVersion.DoesNotExist`."""
    versions = PolicyVersion.objects.values_list("document", flat=True)
    document: JsonObject = versions.get(policy=policy, number=policy.version if version is None else version)
    # A version may be older than some of the settings.
    return to_document(schema.Policy()) | document


def compiled(policy: Policy) -> CompiledPolicy:
    """The version that this row names, whatever has been saved since the row was read."""
    # The time tells apart policies that share an id and a version, as after a database is restored.
    stamp = (policy.version, policy.updated_at)
    if (cached := _compiled.get(policy.pk)) and cached[0] == stamp:
        return cached[1]
    document = stored_document(policy)
    with _compiling:
        if not (cached := _compiled.get(policy.pk)) or cached[0] != stamp:
            if len(_compiled) >= MAX_CACHED_POLICIES:
                _compiled.clear()
            cached = _compiled[policy.pk] = stamp, compile_policy(parse_policy(document))
    return cached[1]


def definition(policy: Policy) -> schema.Policy:
    return compiled(policy).policy


def policy_for_key(key: Key) -> Policy | None:
    """The key's own policy if it is enabled, else the workspace's default if that is."""
    enabled = Policy.objects.filter(workspace_id=key.workspace_id, enabled=True)
    own = enabled.filter(pk=key.firewall_policy_id).first() if key.firewall_policy_id else None
    return own or enabled.filter(is_default=True).first()
