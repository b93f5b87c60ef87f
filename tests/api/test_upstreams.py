import pytest
from django.db import connection

from firewall.models import Upstream
from firewall.services.keys import create_key

UPSTREAMS = "/api/workspace/upstreams"
SECRETS = {"api_key": "hush-key", "headers": {"X-Team": "hush-header"}, "query": {"code": "hush-query"}}
FIELDS = {"name": "local", "kind": "openai", "base_url": "http://127.0.0.1:1/v1", **SECRETS}


@pytest.fixture
def url(api, admin):
    return f"{UPSTREAMS}/{api(admin).post(UPSTREAMS, FIELDS).json()['id']}"


def test_credentials_are_encrypted_and_never_read_back(api, admin, url):
    client = api(admin)
    client.patch(url, SECRETS)
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM firewall_upstream")
        stored = str(cursor.fetchall())
    assert "hush" not in stored + client.get(url).text + client.get("/api/workspace/audit_log").text
    assert Upstream.objects.get().api_key == "hush-key"


def test_a_new_address_needs_every_secret_again(api, admin, url):
    client, moved = api(admin), {"base_url": "http://127.0.0.1:2/v1"}
    assert list(client.patch(url, {**moved, "api_key": "new"}).json()["error"]["fields"]) == ["headers", "query"]
    assert client.patch(url, moved | SECRETS).json()["base_url"] == moved["base_url"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("base_url", "http://169.254.169.254/"),
        ("kind", "other"),
        ("headers", {"X-A": "b\r\nX-C: d"}),
        ("name", "local"),
    ],
)
def test_a_wrong_field_is_named(api, admin, url, field, value):
    assert list(api(admin).post(UPSTREAMS, {**FIELDS, "name": "other", field: value}).json()["error"]["fields"]) == [
        field
    ]


def test_renaming_or_deleting_an_upstream_never_widens_a_key(api, admin, url):
    key, _ = create_key(actor=admin, name="agent", upstreams=["local"])
    api(admin).patch(url, {"name": "renamed"})
    api(admin).delete(url)
    key.refresh_from_db()
    assert key.upstreams == ["renamed"]
