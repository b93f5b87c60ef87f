import pytest
from django.core.management import call_command
from rest_framework.test import APIClient

from firewall.services.keys.keys import create_key
from firewall.services.policies.policies import create_policy
from workspaces.models import Invitation, Membership, Workspace

ROOT = "/api/workspace"


def test_creating_a_member_gives_an_invitation_link(api, admin, client):
    created = api(admin).post(f"{ROOT}/members", {"email": "new@example.com", "role": "developer"}).json()
    client.post(created["link"], {"password": "a long new password"})
    assert Membership.objects.get(user__email="new@example.com").role == "developer"


def test_an_invitations_id_is_no_members_id(api, admin):
    client = api(admin)
    invitation_id = client.post(f"{ROOT}/members", {"email": "new@example.com"}).json()["id"]
    assert client.delete(f"{ROOT}/members/{invitation_id}").status_code == 404
    assert client.delete(f"{ROOT}/invitations/{invitation_id}").status_code == 204


def test_nobody_grants_or_touches_a_role_above_their_own(api, owner, admin, member):
    client = api(admin)
    replies = [
        client.post(f"{ROOT}/members", {"email": "new@example.com", "role": "owner"}),
        client.patch(f"{ROOT}/members/{member.pk}", {"role": "owner"}),
        client.patch(f"{ROOT}/members/{admin.pk}", {"role": "owner"}),
        client.patch(f"{ROOT}/members/{owner.pk}", {"role": "member"}),
        client.delete(f"{ROOT}/members/{owner.pk}"),
    ]
    assert [reply.status_code for reply in replies] == [403] * 5


def test_the_last_owner_stays(api, owner):
    assert api(owner).patch(f"{ROOT}/members/{owner.pk}", {"role": "admin"}).status_code == 409
    assert api(owner).delete(f"{ROOT}/members/{owner.pk}").status_code == 409
    assert api(owner).post(f"{ROOT}/leave").status_code == 409


def test_any_member_can_leave(api, owner, member):
    client = api(member)
    assert client.post(f"{ROOT}/leave").status_code == 204
    assert client.get(ROOT).status_code == 401
    actions = owner.workspace.audit_entries.order_by("id").values_list("action", flat=True)
    assert list(actions) == ["token.created", "token.revoked", "member.left"]


def test_only_staff_create_a_workspace_and_a_token_stays_in_its_own(api, signed_in, owner, admin):
    assert APIClient().get("/api/workspaces").status_code == 401
    assert api(admin).post("/api/workspaces", {"name": "New"}).status_code == 403
    created = api(owner).post("/api/workspaces", {"name": "New"}).json()
    inside = APIClient(headers={"Authorization": f"Bearer {created['token']}"})
    assert inside.get("/api/workspaces").json()["results"] == [{"id": created["id"], "name": "New", "role": "owner"}]
    assert [each["name"] for each in signed_in(owner).get("/api/workspaces").json()["results"]] == ["Acme", "New"]


def test_an_update_that_changes_nothing_leaves_no_audit_row(api, admin):
    client = api(admin)
    upstream = {"name": "local", "kind": "openai", "base_url": "http://127.0.0.1:1/v1", "api_key": "hush"}
    unchanged = {ROOT: {"name": "Acme"}, f"{ROOT}/members/{admin.pk}": {"role": "admin"}}
    unchanged[f"{ROOT}/firewall/settings"] = {"retention_days": 90}
    for route, fields in {"upstreams": upstream, "keys": {"name": "agent"}, "tokens": {"name": "CI"}}.items():
        unchanged[f"{ROOT}/{route}/{client.post(f'{ROOT}/{route}', fields).json()['id']}"] = fields
    assert {client.patch(url, fields).status_code for url, fields in unchanged.items()} == {200}
    assert not admin.workspace.audit_entries.filter(action__endswith=".updated").exists()


def test_a_demotion_holds_for_tokens_and_open_invitations(api, owner, admin):
    client = api(admin)
    client.post(f"{ROOT}/invitations", {"email": "new@example.com", "role": "admin"})
    api(owner).patch(f"{ROOT}/members/{admin.pk}", {"role": "member"})
    assert client.get(f"{ROOT}/keys").status_code == 403
    assert not Invitation.objects.exists()


def test_every_change_is_in_the_audit_log_newest_first(api, admin):
    client = api(admin)
    client.patch(ROOT, {"name": "Renamed"})
    client.patch(f"{ROOT}/firewall/settings", {"retention_days": 7})
    newest, earlier, *_ = client.get(f"{ROOT}/audit_log").json()["results"]
    assert (newest["actor"], newest["details"]) == ("admin@example.com", {"retention_days": {"from": 90, "to": 7}})
    assert earlier["action"] == "workspace.updated"


def test_a_workspace_is_deleted_with_all_that_it_holds(api, owner, outsider, caplog):
    create_key(actor=owner, name="agent", owner=owner.user, firewall_policy=create_policy({"name": "P"}, actor=owner))
    assert api(owner).delete(ROOT).status_code == 204
    assert list(Workspace.objects.all()) == [outsider.workspace]
    assert f"owner@example.com deleted workspace {owner.workspace_id}, 'Acme'" in caplog.messages


def test_a_session_needs_its_csrf_token_to_write(developer):
    client = APIClient(enforce_csrf_checks=True)
    client.force_login(developer.user)
    assert client.get(f"{ROOT}/keys").status_code == 200
    assert client.post(f"{ROOT}/keys", {"name": "agent"}).status_code == 403


@pytest.mark.parametrize("body", ["{", "[]", '{"name": "a", "name": "b"}'])
def test_a_body_that_cannot_be_read_is_a_400(api, developer, body):
    assert api(developer).post(f"{ROOT}/keys", body, content_type="application/json").status_code == 400


def test_the_openapi_description_is_valid_and_covers_evaluate(client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    paths = client.get("/api/schema").json()["paths"]
    assert "/api/v1/firewall/evaluate" in paths
    page = paths[f"{ROOT}/firewall/policies"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    assert "rules" in page["properties"]["results"]["items"]["properties"]
    listing = paths[f"{ROOT}/keys"]["get"]
    assert list(listing["responses"]) == ["200", "4XX"]
    assert "X-Callgate-Workspace" in [parameter["name"] for parameter in listing["parameters"]]
