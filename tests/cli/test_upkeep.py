"""Backups, a new secret and a new password, on an instance that holds credentials."""

import errno
import os
import stat
import zipfile

import pytest
from allauth.mfa.models import Authenticator
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.db.models import TextField, Value
from django.test import Client

from console.operation import datadir, environment
from firewall.models import Upstream
from firewall.services.upstreams import create_upstream
from tests.support import replies, two_factor
from tests.support.agent import Agent, add_upstreams
from tests.support.server import instance
from workspaces import secrets
from workspaces.errors import Conflict
from workspaces.models import Invitation
from workspaces.services import rotation, sign_in


def refused(done, cause):
    return done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


def test_a_backup_taken_while_serving_is_restored_and_given_a_new_secret(tmp_path, model):
    plain, whole = tmp_path / "plain.zip", tmp_path / "whole.zip"
    with instance(tmp_path / "old") as old, old.serving("--no-tasks"):
        api = old.bootstrap()
        add_upstreams(api, model)
        agent = Agent(api, [])
        event_id = agent.evaluate(tool_name="x").json()["event_id"]
        assert old.run("backup", plain).returncode == old.run("backup", whole, "--with-secret").returncode == 0
        assert refused(old.run("restore", whole), "never overwrites")
        assert refused(old.run("rotate-secret"), "Stop Callgate")
    secret = (old.data / "secret").read_bytes().strip()
    with zipfile.ZipFile(plain) as archive:
        assert not any(secret in archive.read(name) for name in archive.namelist())
    assert stat.S_IMODE(whole.stat().st_mode) == 0o600

    with instance(tmp_path / "new") as new:
        assert refused(new.run("restore", plain), "needs the secret")
        assert new.run("restore", whole).returncode == 0
        assert "with the new secret" in new.run("rotate-secret").stdout
        assert secret not in (new.data / "secret").read_bytes()
        with new.serving("--no-tasks") as api.server:
            assert [event["id"] for event in agent.events()] == [event_id]
            assert agent.relay("chat", replies.request("chat")).status_code == 200
    assert model.requests[-1].headers["Authorization"] == "Bearer provider-key"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLGATE_DATA", str(tmp_path))
    monkeypatch.delenv("CALLGATE_SECRET")
    return tmp_path


@pytest.mark.parametrize(("content", "cause"), [(b"\n", "is empty"), (b"\xff\xfe", "UTF-8")])
def test_a_secret_file_that_holds_no_secret_is_named(folder, content, cause):
    (folder / "secret").write_bytes(content)
    with pytest.raises(ImproperlyConfigured, match=cause):
        datadir.prepare()


def test_a_node_with_nothing_to_keep_makes_no_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLGATE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("DATABASE_URL", "postgres://127.0.0.1/callgate")
    datadir.prepare()
    assert not (tmp_path / "data").exists()


def test_a_secret_belongs_to_whoever_owns_the_folder(folder):
    if os.geteuid() == 0:
        os.chown(folder, 10001, -1)
    datadir.write_secret(folder / "secret", "new")
    assert (folder / "secret").stat().st_uid == folder.stat().st_uid


def test_a_file_is_written_once_on_a_disk_without_hard_links(folder, monkeypatch):
    def link(*_):
        raise OSError(errno.EPERM, "No hard links here")

    monkeypatch.setattr(os, "link", link)
    datadir.write_secret(folder / "secret", "first")
    with pytest.raises(OSError):
        datadir.write_secret(folder / "secret", "second")
    assert (datadir.read_secret(), len(list(folder.iterdir()))) == ("first", 1)


@pytest.mark.parametrize("address", ["127.0.0.1:6379", "http://127.0.0.1", "redis://:pass/word@127.0.0.1"])
def test_a_bad_address_of_redis_is_named(monkeypatch, address):
    monkeypatch.setenv("REDIS_URL", address)
    with pytest.raises(ImproperlyConfigured, match="REDIS_URL"):
        environment.redis()


@pytest.mark.parametrize(
    "address",
    ["", "redis://", "redis://:secret@:6379/1", "redis+socket:///run/r", "redis://127.0.0.1:1;redis://127.0.0.1:2"],
)
def test_every_address_of_redis_that_celery_reads_is_taken(monkeypatch, address):
    monkeypatch.setenv("REDIS_URL", address)
    assert environment.redis() == address


def test_a_secret_is_not_rotated_under_a_process_that_lacks_the_new_one(tmp_path):
    with instance(tmp_path, env={"CALLGATE_SECRET": "old secret"}) as server:
        if url := server.env.get("DATABASE_URL"):
            # libpq knows no such scheme, and the name would hide the process.
            server.env["DATABASE_URL"] = (
                f"pgsql://{url.partition('://')[2]}{'&' if '?' in url else '?'}application_name=x"
            )
        with server.serving("--no-tasks"):
            assert server.run("backup", tmp_path / "backup.zip").returncode == 0
            server.env |= {"CALLGATE_SECRET": "new secret", "CALLGATE_SECRET_FALLBACK": "old secret"}
            assert refused(server.run("rotate-secret"), "still encrypts with another secret")


@pytest.fixture
def rotating(admin, settings):
    """Credentials under the old secret, and a process that holds both."""
    rotation.start_using_secret()
    for name in "ab":
        create_upstream(actor=admin, name=name, kind="openai", base_url="http://127.0.0.1:9", api_key=f"key-{name}")
    Invitation.objects.create(workspace=admin.workspace, invited_by=admin, expires_at=admin.created_at)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "the new secret", [settings.SECRET_KEY]
    return settings


def test_an_interrupted_rotation_needs_both_secrets_and_can_be_finished(rotating, monkeypatch):
    [old], move = rotating.SECRET_KEY_FALLBACKS, secrets.with_current_secret
    steps = iter([move])
    with monkeypatch.context() as patched, pytest.raises((StopIteration, RuntimeError)):
        patched.setattr(secrets, "with_current_secret", lambda token: next(steps)(token))
        rotation.encrypt_again()
    for held in ([old], [rotating.SECRET_KEY]):
        with pytest.raises(Conflict):
            rotation.require_secrets(rotation.needed_fingerprints(), held)
    assert rotation.encrypt_again() > 0 == rotation.encrypt_again()
    rotating.SECRET_KEY_FALLBACKS = []
    rotation.start_using_secret()
    assert [each.api_key for each in Upstream.objects.all()] == ["key-a", "key-b"]


def test_a_value_that_neither_secret_opens_is_named(rotating):
    Upstream.objects.filter(name="a").update(api_key=Value("damaged", TextField()))
    with pytest.raises(Conflict, match="Neither secret decrypts upstream"):
        rotation.encrypt_again()


def test_an_edit_made_during_a_rotation_stays(rotating, monkeypatch):
    move = secrets.with_current_secret

    def edit_first(token):
        if secrets.decrypt(token) == '"key-a"':
            Upstream.objects.filter(name="a").update(api_key="edited")
        return move(token)

    monkeypatch.setattr(secrets, "with_current_secret", edit_first)
    rotation.encrypt_again()
    assert Upstream.objects.get(name="a").api_key == "edited"


def test_second_factors_outlive_the_old_secret(admin, settings):
    totp_secret, codes = two_factor.switch_on(admin.user)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "the new secret", [settings.SECRET_KEY]
    rotation.encrypt_again()
    settings.SECRET_KEY_FALLBACKS = []
    assert secrets.decrypt(Authenticator.objects.get(type="totp").data["secret"]) == totp_secret
    assert Authenticator.objects.get(type="recovery_codes").wrap().get_unused_codes() == codes


@pytest.mark.parametrize("with_two_factor", [False, True])
def test_a_reset_password_signs_browsers_out_and_keeps_the_second_factor_unless_asked(admin, client, with_two_factor):
    two_factor.switch_on(admin.user)
    client.force_login(admin.user)
    password = sign_in.reset_password(" Admin@Example.com", with_two_factor=with_two_factor)
    assert client.get("/api/workspace/members").status_code == 401
    assert two_factor.sign_in(browser := Client(), admin.user.email, password).status_code == 302
    assert two_factor.is_signed_in(browser) == with_two_factor
    assert admin.workspace.audit_entries.filter(action="member.password_reset_by_operator").exists()
    with pytest.raises(ValidationError, match="no account"):
        sign_in.reset_password("nobody@example.com", with_two_factor=False)
