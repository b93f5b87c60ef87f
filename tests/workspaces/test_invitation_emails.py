import pytest

from workspaces import tasks
from workspaces.models import Invitation
from workspaces.services.invitations import invite


@pytest.fixture
def link(settings, admin):
    settings.EMAIL_HOST = "127.0.0.1"
    return invite(actor=admin, origin="https://callgate.example", email="new@example.com", role="member")[1]


def test_the_link_is_emailed_once_and_then_forgotten(link, mailoutbox):
    tasks.send_invitations()
    tasks.send_invitations()
    assert [(mail.to, link in mail.body) for mail in mailoutbox] == [(["new@example.com"], True)]
    assert Invitation.objects.get().unsent_link is None


def test_an_email_that_fails_is_kept_for_later(link, monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError

    monkeypatch.setattr("workspaces.services.invitations.send_mail", refuse)
    tasks.send_invitations()
    assert Invitation.objects.get().unsent_link == link
