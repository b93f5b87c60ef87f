"""A form is opened, somebody else saves the same thing, and then the form is saved."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from firewall.services.callers.callers import create_caller
from firewall.services.keys.keys import create_key, update_key
from firewall.services.lookups.lookups import create_lookup
from firewall.services.policies.policies import create_policy
from firewall.services.servers.mcp_servers import create_server
from firewall.services.skills import create_skill
from firewall.services.spend.prices import create_price
from firewall.services.upstreams import create_upstream
from firewall.services.webhooks.webhooks import create_webhook
from tests.support.html_forms import form_data

URL = "http://127.0.0.1:1/x"
RATES = {"input_usd_per_mtok": Decimal(1), "output_usd_per_mtok": Decimal(2)}
NAME = {"name": ["mine"]}
# For each page: what makes its object, from which fields, the other person's change, and ours.
PAGES = {
    "key_edit": (lambda **fields: create_key(**fields)[0], {"name": "a"}, {"allow_ips": ["10.0.0.1\r\n::1"]}, NAME),
    "caller_edit": (create_caller, {"user": "a", "attributes": {"n": 1, "m": 2}}, {"role": ["staff"]}, {"user": ["b"]}),
    "lookup_edit": (create_lookup, {"name": "a", "url": URL, "select": "$.a"}, {"ttl_seconds": ["5"]}, NAME),
    "server_edit": (create_server, {"name": "a", "endpoint": URL}, {"on_change": ["alert"]}, NAME),
    "price_edit": (create_price, {"model_glob": "a"} | RATES, {"input_usd_per_mtok": ["2.5"]}, {"model_glob": ["b"]}),
    "skill_edit": (create_skill, {"name": "a"}, {"mode": ["block"]}, NAME),
    "upstream_edit": (create_upstream, {"name": "a", "kind": "openai", "base_url": URL}, {"passthrough": ["on"]}, NAME),
    "webhook_edit": (create_webhook, {"name": "a", "url": URL}, {"enabled": []}, NAME),
    "settings": (None, {}, {"store_arguments": []}, NAME),
}


@pytest.fixture
def console(signed_in, admin):
    return signed_in(admin)


def fields_on(page):
    return form_data(page, None)


@pytest.mark.parametrize("page", PAGES)
def test_a_stale_save_is_refused_and_the_next_keeps_both_changes(console, admin, url, page):
    create, fields, theirs, ours = PAGES[page]
    path = url(page, create(actor=admin, **fields).pk) if create else url(page)
    opened = fields_on(console.get(path))
    assert console.post(path, opened | theirs).status_code == 302

    refused = console.post(path, opened | ours)

    assert refused.status_code == 422 and "while this form was open" in refused.text
    assert console.post(path, fields_on(refused)).status_code == 302
    saved = fields_on(console.get(path))
    assert {name: saved.get(name, []) for name in theirs | ours} == theirs | ours


def test_choices_and_times_are_taken_in_as_a_browser_posts_them(console, admin, url):
    key, _ = create_key(actor=admin, name="a", expires_at=datetime(2090, 1, 1, tzinfo=UTC), allow_ips=["::1", "::2"])
    opened = fields_on(console.get(url("key_edit", key.pk))) | {"expires_at": "2090-01-01T00:00"}
    create_server(actor=admin, name="desk", endpoint=URL)
    theirs = {
        "expires_at": datetime(2080, 1, 1, tzinfo=UTC),
        "allow_ips": ["::1"],
        "mcp_servers": ["desk"],
        "firewall_policy": create_policy({"name": "Strict"}, actor=admin),
    }
    update_key(key, actor=admin, **theirs)

    console.post(url("key_edit", key.pk), fields_on(console.post(url("key_edit", key.pk), opened | NAME)))

    key.refresh_from_db()
    assert key.name == "mine" and {name: getattr(key, name) for name in theirs} == theirs


@pytest.mark.parametrize("moment", ["0001-01-01T00:00+05:00", "9999-12-31T23:59-05:00"])
def test_a_time_off_the_calendar_is_refused(console, admin, url, moment):
    path = url("key_edit", create_key(actor=admin, name="a")[0].pk)
    refused = console.post(path, fields_on(console.get(path)) | {"expires_at": moment})
    assert refused.status_code == 422 and "between the years 1 and 9999" in refused.text


def test_a_script_that_posts_only_the_fields_saves_over_anything(console, url):
    fields = fields_on(console.get(url("settings")))
    del fields["shown"]
    assert [console.post(url("settings"), fields | {"name": name}).status_code for name in "ab"] == [302, 302]


def test_a_field_that_both_changed_shows_both_values(console, developer, url):
    path = url("member_edit", developer.pk)
    opened = fields_on(console.get(path))
    console.post(path, opened | {"role": "member"})

    refused = console.post(path, opened | {"role": "admin"})

    assert "changed to “member” meanwhile" in refused.text and fields_on(refused)["role"] == ["admin"]
    developer.refresh_from_db()
    assert developer.role == "member"


def test_sending_the_same_edit_twice_is_no_conflict(console, url):
    edit = fields_on(console.get(url("settings"))) | NAME
    assert [console.post(url("settings"), edit).status_code for _ in range(2)] == [302, 302]
