"""Which policy each of many keys follows, for pages that cannot ask once for each."""

from firewall.engine.compiler import CompiledPolicy
from firewall.models import Policy
from firewall.services.policies.loading import compiled


class PoliciesInForce:
    """A workspace's enabled policies, read in one query. Each is compiled when it is first asked for."""

    def __init__(self, workspace_id: int) -> None:
        self._enabled = {policy.pk: policy for policy in Policy.objects.filter(workspace_id=workspace_id, enabled=True)}
        self._default = next((policy for policy in self._enabled.values() if policy.is_default), None)
        self._found: dict[int | None, CompiledPolicy | None] = {}

    def standing_for(self, policy_id: int | None) -> CompiledPolicy | None:
        """That policy if it is enabled, else the default if that is."""
        if policy_id not in self._found:
            policy = self._enabled.get(policy_id or 0) or self._default
            self._found[policy_id] = compiled(policy) if policy else None
        return self._found[policy_id]
