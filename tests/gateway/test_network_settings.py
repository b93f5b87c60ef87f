"""What an operator sets for the way out: time-out, private CA, proxy and private addresses. All on loopback."""

import ssl
import threading

import pytest
import trustme

from tests.support import replies
from tests.support.agent import Agent, add_upstreams
from tests.support.server import instance, running_server
from tests.support.upstream import scripted_model

CHAT = replies.request("chat")


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def server(tmp_path_factory, authority):
    folder = tmp_path_factory.mktemp("network")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with running_server(
        folder, env={"CALLGATE_UPSTREAM_TIMEOUT": "2", "SSL_CERT_FILE": str(folder / "ca.pem")}
    ) as running:
        yield running


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_a_silent_upstream_is_a_504(agent_under, model, api):
    model.sends(threading.Event())
    reply = agent_under([]).relay(api, replies.request(api))
    assert (reply.status_code, reply.json()["error"]["code"]) == (504, "upstream_timeout")


def test_a_private_ca_is_trusted_and_no_other(server, authority):
    for issuer, status in ((authority, 200), (trustme.CA(), 502)):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        issuer.issue_cert("127.0.0.1").configure_cert(context)
        with scripted_model(context) as model:
            api = server.new_workspace()
            add_upstreams(api, model)
            assert Agent(api, []).relay("chat", CHAT).status_code == status


def test_a_proxy_carries_requests_but_not_round_the_guard(tmp_path, model):
    with scripted_model() as proxy, instance(tmp_path) as server:
        server.env |= {"http_proxy": proxy.url, "no_proxy": ""}
        with server.serving():
            api = server.bootstrap()
            api.create("upstreams", name="local", kind="openai", base_url=model.url.replace("127.0.0.1", "localhost"))
            agent = Agent(api, [])
            assert agent.relay("chat", CHAT).status_code == 200
        for proxy_url in (proxy.url, ""):
            server.env |= {"http_proxy": proxy_url, "CALLGATE_ALLOW_PRIVATE_ADDRESSES": "false"}
            with server.serving():
                assert agent.relay("chat", CHAT).json()["error"]["code"] == "upstream_refused"
        assert (len(proxy.requests), len(model.requests)) == (1, 0)
