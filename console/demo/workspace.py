"""The sample workspace, made through the same services as any other."""

import secrets
from typing import Any, NamedTuple

from console.demo import limits, model, spending
from console.demo.scripts import CLAUDE_CODE_KEY, CODING, DATA, SUPPORT
from console.demo.tour import EMAIL, WORKSPACE
from firewall.models import Policy
from firewall.packs import catalogue
from firewall.services import upstreams
from firewall.services.keys import keys
from firewall.services.policies import policies
from firewall.services.policies.loading import stored_document
from firewall.services.rules import rules
from firewall.services.webhooks import webhooks
from workspaces.models import Membership, Role
from workspaces.services import workspaces

_RULES: dict[str, list[dict[str, Any]]] = {
    CODING.key: [
        {"label": "No deleting on GitHub", "tool_name_glob": "github.delete_*", "verdict": "deny"},
        {
            "label": "No addresses in chat",
            "tool_name_glob": "slack.post_message",
            "verdict": "sanitize",
            "sanitize": {"presets": ["email", "phone"]},
        },
    ],
    SUPPORT.key: [
        {
            "label": "Refunds under $100",
            "tool_name_glob": "billing.create_refund",
            "verdict": "allow",
            "args_match": {"clauses": [{"path": "$.amount", "op": "lt", "value": 100}]},
        }
    ],
}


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
    by_key = {
        CODING.key: _from_template("coding", owner, is_default=True),
        SUPPORT.key: _from_template("support", owner, approval_wait_seconds=0),
        DATA.key: _from_template("data", owner, shadow_mode=True),
    }
    for name, added in _RULES.items():
        for rule in (*added, *limits.RULES.get(name, [])):
            position = rules.position_to_take_effect(stored_document(by_key[name]), rule)
            rules.add_rule(by_key[name], rule, actor=owner, position=position)
    spending.set_up(by_key, owner)
    by_key[CLAUDE_CODE_KEY] = by_key[CODING.key]
    secret_of = {
        name: keys.create_key(actor=owner, name=name, firewall_policy=each)[1] for name, each in by_key.items()
    }
    return Sample(owner, password, secret_of)


def _from_template(name: str, owner: Membership, **settings: int) -> Policy:
    [template] = (pack for pack in catalogue.templates() if pack.name == name)
    return policies.create_policy(template.document() | settings, actor=owner, summary=f"Started from {template.title}")
