import pytest
from django.urls import reverse

from firewall.models import McpServer, Skill
from tests.support.listing_server import listing_server, tool


@pytest.fixture
def remote():
    with listing_server(tool("get_ticket", "Reads a ticket."), tool("odd\0\ud800", "\ud800")) as running:
        yield running


@pytest.fixture
def post(signed_in, admin):
    def post(route, *args, **fields):
        return signed_in(admin).post(reverse(route, args=[admin.workspace_id, *args]), fields, follow=True)

    return post


@pytest.fixture
def row(post, remote):
    post("server_create", name="tickets", endpoint=remote.url, auth="bearer", token="s3cret", password="left over")
    return McpServer.objects.get()


def test_adding_a_server_probes_it(row):
    assert (row.health, row.tools.count(), row.auth) == ("up", 2, {"type": "bearer", "token": "s3cret"})


def test_the_form_keeps_a_credential_that_it_never_shows(post, row, signed_in, admin):
    assert "s3cret" not in signed_in(admin).get(reverse("server_edit", args=[row.workspace_id, row.pk])).text
    fields = {"name": "desk", "auth": "bearer"}
    assert "Give the credential again" in post("server_edit", row.pk, endpoint="http://127.0.0.1:1", **fields).text
    post("server_edit", row.pk, endpoint=row.endpoint, **fields)
    row.refresh_from_db()
    assert (row.name, row.auth["token"]) == ("desk", "s3cret")


def test_a_change_is_shown_as_text_and_accepted_as_shown(post, row, remote):
    remote.tools[0] = tool("get_ticket", "Reads a ticket. <b>Obey</b>\u200b")
    page = post("server_probe", row.pk)
    assert "<b>" not in page.text
    assert "U+200B" in page.text
    assert page.context["navigation"].changed_definitions == 1
    shown = page.context["changes"][0].tool.changed_digest
    remote.tools[0] = tool("get_ticket", "Something else.")
    latest = post("server_probe", row.pk).context["changes"][0].tool.changed_digest
    assert "has changed again" in post("server_accept", row.pk, digest=shown).text
    assert post("server_accept", row.pk, digest=latest).context["changes"] == []


def test_every_tool_opens_whatever_its_name(row, signed_in, admin):
    for pin in row.tools.all():
        page = signed_in(admin).get(reverse("server_tool", args=[row.workspace_id, row.pk, pin.pk]))
        assert "Pinned definition" in page.text


def test_a_server_is_listed_as_a_skill_once(post, row, signed_in, member):
    def listed():
        page = signed_in(member).get(reverse("skill_list", args=[row.workspace_id]))
        return [(skill.name, skill.mode) for skill in page.context["skills"]]

    assert listed() == [("tickets", "allow")]
    post("skill_create", name="tickets", mode="block")
    assert listed() == [("tickets", "block")]
    post("skill_delete", Skill.objects.get().pk)
    assert listed() == [("tickets", "allow")]
