"""The sample workspace, made through the same services as any other."""

import secrets
from typing import NamedTuple

from console.demo import model, rule_sets
from console.demo.scripts import CLAUDE_CODE_KEY, CODING
from console.demo.tour import EMAIL, WORKSPACE
from firewall.services import upstreams
from firewall.services.keys import keys
from firewall.services.webhooks import webhooks
from workspaces.models import Membership, Role
from workspaces.services import workspaces


class Sample(NamedTuple):
    owner: Membership
    password: str
    # Each agent's secret, by its key's name.
    keys: dict[str, str]


def create(model_url: str) -> Sample:
    """Replaces the sample workspace of an earlier run."""
    password = secrets.token_urlsafe(9)
    for earlier in Membership.objects.filter(user__email=EMAIL, workspace__name=WORKSPACE, role=Role.OWNER):
        workspaces.delete_workspace(actor=earlier)
    owner = workspaces.bootstrap(name=WORKSPACE, email=EMAIL, password=password, role=Role.OWNER)
    owner.user.set_password(password)
    owner.user.save()
    events = ["approval.requested", "approval.decided", "tool.changed"]
    webhooks.create_webhook(actor=owner, name="Security channel", url=model_url + model.CHAT_PATH, events=events)
    upstreams.create_upstream(actor=owner, name="Scripted model", kind="openai", base_url=f"{model_url}/v1")
    rule_sets.create_prices(owner)
    by_key = rule_sets.create_policies(owner)
    by_key[CLAUDE_CODE_KEY] = by_key[CODING.key]
    secret_of = {
        name: keys.create_key(actor=owner, name=name, firewall_policy=each)[1] for name, each in by_key.items()
    }
    return Sample(owner, password, secret_of)
