import pytest
from django.urls import reverse

from firewall.models import FirewallSettings
from workspaces.models import ApiToken, AuditEntry, Workspace
from workspaces.services.tokens import create_token


def test_one_form_saves_the_name_and_what_the_log_keeps(signed_in, admin):
    signed_in(admin).post(reverse("settings", args=[admin.workspace_id]), {"name": "Acme AI", "retention_days": 30})

    saved = FirewallSettings.of(admin.workspace_id)
    assert (saved.workspace.name, saved.retention_days, saved.store_arguments) == ("Acme AI", 30, False)


@pytest.mark.parametrize("days", [0, 10**30])
def test_a_refused_setting_saves_nothing(signed_in, admin, days):
    form = {"name": "Acme AI", "retention_days": days}
    response = signed_in(admin).post(reverse("settings", args=[admin.workspace_id]), form)

    assert list(response.context["form"].errors) == ["retention_days"]
    assert Workspace.objects.get().name == response.context["workspace"].name == "Acme"


def test_a_transfer_leaves_the_old_owner_an_admin(signed_in, owner, member, workspace):
    signed_in(owner).post(reverse("workspace_transfer", args=[workspace.id]), {"successor": member.id})
    assert dict(workspace.memberships.values_list("id", "role")) == {owner.id: "admin", member.id: "owner"}


def test_deleting_needs_the_name_typed(signed_in, owner):
    url = reverse("workspace_delete", args=[owner.workspace_id])
    assert signed_in(owner).post(url, {"name": "acme"}).status_code == 422

    landing = signed_in(owner).post(url, {"name": "Acme"}, follow=True)
    assert "You are not in a workspace" in landing.text
    assert not Workspace.objects.exists()


def test_a_new_token_works_on_the_api(signed_in, member, client):
    secret = signed_in(member).post(reverse("token_list", args=[member.workspace_id]), {"name": "CI"}).context["secret"]
    client.logout()
    assert (
        client.get("/api/workspace/firewall/policies", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    )


def test_a_member_neither_sees_nor_revokes_the_tokens_of_others(signed_in, member, developer):
    token, _ = create_token(actor=developer, name="not yours")
    client = signed_in(member)

    assert "not yours" not in client.get(reverse("token_list", args=[member.workspace_id])).text
    assert client.post(reverse("token_revoke", args=[member.workspace_id, token.id])).status_code == 404
    assert ApiToken.objects.exists()


def test_the_audit_log_is_searched_and_an_entry_has_its_own_url(signed_in, admin, developer):
    create_token(actor=admin, name="first")
    create_token(actor=developer, name="second")
    url = reverse("audit_entry", args=[admin.workspace_id, AuditEntry.objects.latest("id").id])

    page = signed_in(admin).get(url, {"q": "developer@"})
    fragment = signed_in(admin).get(url, headers={"HX-Request": "true"})

    assert [entry.target_name for entry in page.context["entries"]] == ["second"]
    assert fragment.text.strip().startswith("<aside")
