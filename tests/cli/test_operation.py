"""One instance with two workers, set up as for production."""

import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPResponse
from urllib.parse import urlsplit

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import replies
from tests.support.agent import Agent, add_upstreams
from tests.support.rules import rule
from tests.support.server import PATIENCE, running_server, wait_for

TOKEN = {"Authorization": "Bearer the-metrics-token"}
SETTINGS = {
    "CALLGATE_METRICS_TOKEN": "the-metrics-token",
    "CALLGATE_LOG_FORMAT": "json",
    "CALLGATE_LOG_REQUESTS": "true",
    "CALLGATE_TRUSTED_PROXIES": "127.0.0.1, 10.1.0.0/16",
    "CALLGATE_CLIENT_TIMEOUT": "1",
    "CALLGATE_DRAIN_NOTICE_SECONDS": "2",
    "CALLGATE_DRAIN_SECONDS": "2",
}
TEXT = b'data: {"choices":[{"index":0,"delta":{"content":"%s"}}]}\n\n'
STREAM = {"Content-Type": "text/event-stream"}


@pytest.fixture(scope="module")
def api(tmp_path_factory, running_model):
    with running_server(tmp_path_factory.mktemp("ops"), "--workers", "2", "--no-tasks", env=SETTINGS) as server:
        link = urlsplit(server.run("setup-link").stdout.strip()).path
        assert server.http.get(server.url + link).status_code == 200
        api = server.bootstrap()
        add_upstreams(api, running_model)
        yield api
        assert link.rpartition("/")[2] not in server.log and "Traceback" not in server.log
        assert all(json.loads(line)["level"] for line in server.log.splitlines())


def connect(server):
    return socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=PATIENCE)


def sample(server, name, **labels):
    families = text_string_to_metric_families(server.http.get(f"{server.url}/metrics", headers=TOKEN).text)
    return sum(s.value for family in families for s in family.samples if (s.name, s.labels) == (name, labels))


def test_metrics_are_not_public(api, server):
    assert server.http.get(f"{server.url}/metrics", headers=TOKEN).status_code == 404
    for headers in ({}, {"Authorization": "Bearer other"}, {"Authorization": f"Bearer {api.token}"}):
        assert api.server.http.get(f"{api.server.url}/metrics", headers=headers).status_code == 401


def test_metrics_add_up_over_the_workers_and_hold_nothing_that_an_agent_chose(api):
    agent = Agent(api, [rule("chosen*", "deny")])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: agent.evaluate(tool_name=f"chosen{n}"), range(40)))
    agent.post("/v1/chosen", {})
    assert sample(api.server, "callgate_events_total", surface="mcp", verdict="deny") == 40
    wait_for(lambda: sample(api.server, "callgate_requests_total", area="evaluate", status="200") == 40)
    assert sample(api.server, "callgate_rollup_lag_seconds") > 0
    assert "chosen" not in agent.send("GET", "/metrics", headers=TOKEN).text + api.server.log


@pytest.mark.parametrize(
    ("forwarded", "status"),
    [("192.0.2.7", 200), ("192.0.2.7, 10.1.2.3", 200), ("192.0.2.7, 198.51.100.1", 403), ("unknown", 403)],
)
def test_the_client_is_the_last_address_before_the_trusted_proxies(api, forwarded, status):
    agent = Agent(api, [], allow_ips=["192.0.2.7"])
    reply = agent.post("/api/v1/firewall/evaluate", {"tool_name": "x"}, headers={"X-Forwarded-For": forwarded})
    assert reply.status_code == status
    assert [event["client_address"] for event in agent.events()] == ["192.0.2.7"] * (status == 200)


def test_a_forwarded_address_from_anyone_else_is_ignored(api):
    agent = Agent(api, [], allow_ips=["192.0.2.7"])
    headers = {"X-Callgate-Key": agent.key, "X-Forwarded-For": "192.0.2.7"}
    with httpx2.Client(transport=httpx2.HTTPTransport(local_address="127.0.0.2"), headers=headers) as stranger:
        assert stranger.post(f"{agent.url}/api/v1/firewall/evaluate", json={"tool_name": "x"}).status_code == 403


@pytest.mark.parametrize("path", ["/api/workspace/keys", "/accounts/login/"])
def test_an_oversized_body_is_refused_before_it_is_sent(api, path):
    with connect(api.server) as client:
        client.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**25 + 1}\r\n\r\n".encode())
        (reply := HTTPResponse(client)).begin()
        assert reply.status == 413 and b"limit of 32 MB" in reply.read()
    assert api.server.http.post(api.server.url + path, content=iter([bytes(2**20)] * 33)).status_code == 413


@pytest.mark.parametrize(
    "sent", [b"", b"GET / HTTP/1.1\r\nHo", b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nabc"]
)
def test_a_request_that_is_never_finished_is_cut_off(api, sent):
    with connect(api.server) as client, suppress(ConnectionResetError):
        client.sendall(sent)
        assert client.recv(100) == b""


def test_endless_headers_are_cut_off(api):
    with connect(api.server) as client, pytest.raises(ConnectionError):
        client.sendall(b"GET / HTTP/1.1\r\n" + b"X-Padding: %s\r\n" % (b"a" * 1000) * 50_000)
    assert api.server.http.get(f"{api.server.url}/livez").status_code == 200


def test_a_client_that_never_reads_does_not_hold_the_upstream(api, model):
    model.sends(*[TEXT % (b"a" * 2**16)] * 400, threading.Event(), headers=STREAM)
    with Agent(api, []).stream("chat") as unread:
        assert unread.status_code == 200, unread.read()
        assert model.hung_up.wait(30)


def test_on_sigterm_readiness_fails_and_streams_get_time_to_finish(api, model):
    """Last, because it stops the server."""
    server, agent, go_on = api.server, Agent(api, []), threading.Event()
    model.sends(TEXT % b"before", go_on, replies.reply("chat", "after", (), stream=True), headers=STREAM)
    model.sends(TEXT % b"endless", threading.Event(), headers=STREAM)

    def is_closed():
        with suppress(ConnectionError), connect(server):
            return False
        return True

    with agent.stream("chat") as finishing, agent.stream("chat") as endless:
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: server.http.get(f"{server.url}/readyz").json() == {"status": "draining"})
        assert server.http.get(f"{server.url}/livez").status_code == 200
        wait_for(is_closed)
        go_on.set()
        assert b"[DONE]" in finishing.read()
        assert b"firewall_stopping" in endless.read()
    assert server.process.wait(PATIENCE) == 0
