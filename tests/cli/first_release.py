"""Fills an empty database as the first release did, and prints its API token and key. Run it as a script."""

import json
import time

import django
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from console.operation import datadir

datadir.prepare()
django.setup()

from firewall import event_ids  # noqa: E402
from workspaces import secrets  # noqa: E402

RELEASED = [("workspaces", "0001_initial"), ("firewall", "0001_initial")]
executor = MigrationExecutor(connection)
executor.migrate(RELEASED)
state = executor.loader.project_state(RELEASED)


def add(model, **fields):
    return state.apps.get_model(model).objects.create(**fields)


token, key = secrets.generate("cgt_"), secrets.generate("cgk_")
add("workspaces.Instance", pk=1, secret_fingerprint=secrets.derive("fingerprint"))
workspace = add("workspaces.Workspace", name="Acme")
owner = add("workspaces.Membership", workspace=workspace, user=add("workspaces.User", email="a@b.test"), role="owner")
add("workspaces.ApiToken", membership=owner, name="old", digest=secrets.digest(token))
add("firewall.Upstream", workspace=workspace, name="old", kind="openai", base_url="http://127.0.0.1:1", api_key="k")
policy = add("firewall.Policy", workspace=workspace, name="Old", rule_count=1)
rule = {"id": add("firewall.Rule", policy=policy).pk, "tool_name_glob": "*.exec", "verdict": "deny"}
add("firewall.PolicyVersion", policy=policy, number=1, document={"name": "Old", "rules": [rule]})
key_id = add("firewall.Key", workspace=workspace, name="old", digest=secrets.digest(key), firewall_policy=policy).pk
own = {"workspace_id": workspace.pk}
group = add("firewall.EventGroup", id=1, key_id=key_id, surface="mcp", verdict="audit", is_offer=False, **own)
flags = {"hosted": False, "whole_server": False}
add("firewall.GroupTool", group=group, position=0, tool_name="read", wire_name="read", verdict="audit", **flags, **own)
event_id = int((time.time() - event_ids.EPOCH.timestamp()) * event_ids.IDS_PER_SECOND)
add("firewall.Event", id=event_id, group=group, arguments='{"path":"a"}', **own)
add("firewall.PendingCount", group=group, first_event_id=event_id, last_event_id=event_id, count=1, **own)
print(json.dumps([token, key]))
