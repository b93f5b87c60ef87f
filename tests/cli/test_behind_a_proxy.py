"""One setting, the public URL, on two workers that are spoken to as a TLS proxy speaks: in plain HTTP."""

import subprocess
import sys

import httpx2
import pytest

from tests.support.cast import PASSWORD
from tests.support.server import running_server

HOST = "callgate.example.com"


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    env = {"CALLGATE_PUBLIC_URL": "https://Callgate.Example.com:443/"}
    with running_server(tmp_path_factory.mktemp("proxied"), "--workers", "2", "--no-tasks", env=env) as server:
        yield server, server.bootstrap()


def sign_in(server, headers, login="owner@example.com"):
    """On new connections, which either worker may take."""
    url = f"{server.url}/accounts/login/"
    token = httpx2.get(url, headers=headers, trust_env=False, timeout=60).cookies["csrftoken"]
    headers = {"Cookie": f"csrftoken={token}", "X-CSRFToken": token, "Origin": f"https://{HOST}", **headers}
    return httpx2.post(url, data={"login": login, "password": PASSWORD}, headers=headers, trust_env=False, timeout=60)


@pytest.mark.parametrize("headers", [{"Host": HOST}, {}], ids=["host passed on", "host of the upstream"])
def test_signing_in_works_and_sets_secure_cookies(proxied, headers):
    reply = sign_in(proxied[0], headers)
    assert reply.status_code == 302
    assert "sessionid" in reply.cookies and all(cookie.secure for cookie in reply.cookies.jar)


def test_other_hosts_and_origins_are_refused(proxied):
    server, _ = proxied
    assert server.http.get(f"{server.url}/accounts/login/", headers={"Host": "other.example"}).status_code == 400
    for origin in ("https://other.example", f"http://{HOST}"):
        assert sign_in(server, {"Host": HOST, "Origin": origin}).status_code == 403


def test_browsers_are_told_to_keep_to_https(proxied):
    reply = proxied[0].http.get(f"{proxied[0].url}/accounts/login/", headers={"Host": HOST})
    assert reply.headers["Strict-Transport-Security"] == "max-age=31536000"


def test_links_point_at_the_public_url(proxied):
    invitation = proxied[1].create("invitations", email="new@example.com", role="member")
    assert invitation["link"].startswith(f"https://{HOST}/invitations/")


def test_the_workers_count_failed_attempts_together(proxied):
    replies = [sign_in(proxied[0], {"Host": HOST}, "nobody@example.com") for _ in range(6)]
    assert ["Too many failed" in reply.text for reply in replies] == [False] * 5 + [True]


def test_djangos_deployment_check_is_clean(proxied):
    server, _ = proxied
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    env = server.env | {"CALLGATE_DATA": str(server.data)}
    done = subprocess.run(command, env=env, cwd=server.cwd, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
