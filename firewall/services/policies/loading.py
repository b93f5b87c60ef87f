"""From a policy's row to what the engine runs."""

from datetime import datetime

from firewall.engine import schema
from firewall.engine.compiler import CompiledPolicy, compile_policy
from firewall.engine.jsontext import JsonObject
from firewall.engine.validation import parse_policy, to_document
from firewall.models import Key, Policy, PolicyVersion

MAX_CACHED_POLICIES = 512

# Only the version last asked for is kept of each policy.
_compiled: dict[int, tuple[tuple[int, datetime], CompiledPolicy]] = {}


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
    cached = _compiled.get(policy.pk)
    if cached is None or cached[0] != stamp:
        cached = (stamp, compile_policy(parse_policy(stored_document(policy))))
        if len(_compiled) >= MAX_CACHED_POLICIES:
            _compiled.clear()
        _compiled[policy.pk] = cached
    return cached[1]


def definition(policy: Policy) -> schema.Policy:
    return compiled(policy).policy


def policy_for_key(key: Key) -> Policy | None:
    """The key's own policy if it is enabled, else the workspace's default if that is."""
    enabled = Policy.objects.filter(workspace_id=key.workspace_id, enabled=True)
    own = enabled.filter(pk=key.firewall_policy_id).first() if key.firewall_policy_id else None
    return own or enabled.filter(is_default=True).first()
