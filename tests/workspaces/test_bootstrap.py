import pytest
from django.db import connection

from tests.support.cast import PASSWORD
from workspaces.errors import Conflict
from workspaces.models import Role, User
from workspaces.services import invitations, workspaces


def bootstrap(email, role=None):
    return workspaces.bootstrap(name="Acme", email=email, password=PASSWORD, role=role)


def test_a_member_keeps_their_role_unless_one_is_given(owner, member):
    assert bootstrap("Member@example.com").role == Role.MEMBER
    assert bootstrap("member@example.com", Role.ADMIN).role == Role.ADMIN
    assert bootstrap("new@example.com").role == Role.OWNER


def test_the_last_owner_is_not_demoted(owner):
    with pytest.raises(Conflict):
        bootstrap("owner@example.com", Role.MEMBER)
    owner.refresh_from_db()
    assert owner.role == Role.OWNER


def test_only_the_first_owner_becomes_staff(db):
    bootstrap("member@example.com", Role.MEMBER)
    bootstrap("first@example.com")
    bootstrap("second@example.com")
    assert [user.email for user in User.objects.filter(is_staff=True)] == ["first@example.com"]


def test_no_password_is_hashed_inside_a_transaction(transactional_db, monkeypatch):
    inside, set_password = [], User.set_password

    def watched(user, password):
        inside.append(connection.in_atomic_block)
        set_password(user, password)

    monkeypatch.setattr(User, "set_password", watched)
    first = workspaces.create_first_owner(email="first@example.com", password=PASSWORD, name="Acme")
    invitation, _ = invitations.invite(actor=first, origin="", email="second@example.com", role=Role.MEMBER)
    invitations.accept(invitation, user=None, password=PASSWORD)
    bootstrap("third@example.com")
    assert inside == [False] * 3
