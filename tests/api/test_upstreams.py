import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from firewall.models import Key, Upstream
from firewall.services.keys.keys import create_key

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


def test_a_key_follows_its_upstream_and_not_the_name(api, admin, url):
    client, (key, _) = api(admin), create_key(actor=admin, name="agent", upstreams=["local"])
    client.patch(url, {"name": "renamed"})
    assert Key.objects.get().upstreams == ["renamed"]

    assert client.delete(url).status_code == 204
    assert client.post(UPSTREAMS, {**FIELDS, "name": "renamed"}).status_code == 201
    assert client.post(UPSTREAMS, {**FIELDS, "name": "renamed (deleted)"}).status_code == 400
    assert client.patch(f"/api/workspace/keys/{key.pk}", {"name": "edited"}).json()["upstreams"] == [
        "renamed (deleted)"
    ]


def test_the_audit_log_says_what_became_of_each_secret(api, admin, url):
    client = api(admin)
    client.patch(url, {**SECRETS, "api_key": "", "query": {"code": "other"}})
    client.patch(url, {"api_key": "again"})
    later, earlier, *_ = client.get("/api/workspace/audit_log").json()["results"]
    assert (earlier["details"], later["details"]) == ({"api_key": "erased", "query": "replaced"}, {"api_key": "set"})


def test_a_rename_updates_the_keys_that_list_the_same_upstreams_together(api, admin, url):
    client = api(admin)
    client.post(UPSTREAMS, FIELDS | {"name": "other"})
    for names in [["local"], ["other", "local"], ["other"]] * 3:
        create_key(actor=admin, name="agent", upstreams=names)

    with CaptureQueriesContext(connection) as queries:
        client.patch(url, {"name": "near"})

    assert sum(query["sql"].startswith('UPDATE "firewall_key"') for query in queries) == 2
    assert [key.upstreams for key in Key.objects.all()] == [["near"], ["other", "near"], ["other"]] * 3
    assert admin.workspace.audit_entries.filter(action="key.updated").count() == 6
