import pytest
from django.db import connection
from django.urls import reverse

from firewall.models import Key
from firewall.services.keys.keys import create_key
from firewall.services.servers.mcp_servers import create_server

KEYS = "/api/workspace/keys"
SIGNED = {"mode": "signed_session", "secret": "first secret"}
JWT = {"mode": "jwt", "jwks_url": "https://login.example/keys?p=1", "issuer": "us", "audience": "agent"}


@pytest.fixture
def tickets(admin):
    return create_server(actor=admin, name="tickets", endpoint="http://127.0.0.1:1/mcp")


def test_the_signing_secret_is_never_shown_audited_or_stored_plain(api, signed_in, admin):
    client = api(admin)
    created = client.post(KEYS, {"name": "agent", "identity": SIGNED}).json()
    url = f"{KEYS}/{created['id']}"
    assert client.patch(url, client.get(url).json()).json()["identity"] == {"mode": "signed_session"}
    assert Key.objects.get().identity == SIGNED
    client.patch(url, {"identity": {"secret": "second secret"}})

    with connection.cursor() as cursor:
        cursor.execute("SELECT identity FROM firewall_key")
        [stored] = cursor.fetchone()
    page = signed_in(admin).get(reverse("key_edit", args=[admin.workspace_id, created["id"]]))
    seen = stored + page.text + client.get(url).text + client.get("/api/workspace/audit_log").text
    assert "first secret" not in seen and "second secret" not in seen
    assert admin.workspace.audit_entries.get(action="key.updated").details == {"identity.secret": "replaced"}
    client.patch(url, {"identity": {"mode": "header"}})
    assert Key.objects.get().identity == {"mode": "header"}


@pytest.mark.parametrize(
    ("identity", "field"),
    [
        ({"mode": "magic"}, "identity.mode"),
        ({"mode": "signed_session"}, "identity.secret"),
        ({"secret": "no mode"}, "identity.secret"),
        (JWT | {"audience": ""}, "identity.audience"),
        (JWT | {"jwks_url": "file:///keys"}, "identity.jwks_url"),
        (JWT | {"colour": 1}, "identity.colour"),
        ("jwt", "identity"),
    ],
)
def test_an_identity_that_would_not_work_is_refused(api, developer, identity, field):
    reply = api(developer).post(KEYS, {"name": "agent", "identity": identity})
    assert list(reply.json()["error"]["fields"]) == [field]


def test_a_key_names_only_registered_servers(api, developer, tickets):
    client = api(developer)
    assert client.post(KEYS, {"name": "agent", "mcp_servers": ["tickets"]}).json()["mcp_servers"] == ["tickets"]
    assert client.post(KEYS, {"name": "agent", "mcp_servers": ["other"]}).status_code == 400


def test_only_an_admin_makes_or_changes_a_key_that_is_handed_credentials(api, admin, developer, tickets):
    client, handed = api(developer), {"hook_servers": ["tickets"]}
    assert client.post(KEYS, {"name": "agent", **handed}).status_code == 403
    url = f"{KEYS}/{client.post(KEYS, {'name': 'agent', 'hook_servers': []}).json()['id']}"
    assert client.patch(url, handed).status_code == 403
    assert api(admin).patch(url, handed).json()["hook_servers"] == ["tickets"]
    for change in ({"hook_servers": []}, {"allow_ips": []}, {"role": "staff"}, {"identity": None}):
        assert client.patch(url, change).status_code == 403
    assert client.delete(url).status_code == 204


def test_the_form_keeps_what_it_does_not_show(signed_in, admin, tickets):
    key, _ = create_key(actor=admin, name="agent", identity=SIGNED, hook_servers=["tickets"], hook_denial="tool_result")
    client, url = signed_in(admin), reverse("key_edit", args=[key.workspace_id, key.id])
    shown = {field.name: field.value() for field in client.get(url).context["form"] if field.value()}
    client.post(url, shown | {"name": "renamed", "identity.issuer": "hidden and left over"})
    key.refresh_from_db()
    assert (key.name, key.identity, key.hook_servers, key.hook_denial) == (
        "renamed",
        SIGNED,
        ["tickets"],
        "tool_result",
    )

    refused = client.post(url, shown | {"identity.mode": "jwt", "identity.issuer": "us"})
    assert list(refused.context["form"].errors) == ["identity.jwks_url", "identity.audience"]
