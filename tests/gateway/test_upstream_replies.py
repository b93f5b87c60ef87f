"""Upstreams that are slow, broken or mislabel what they send, and agents that go away."""

import gzip
import json
import socket
import threading

import pytest

from tests.support import replies
from tests.support.loopback import unheard_url
from tests.support.rules import rule
from tests.support.upstream import BREAK

every_api = pytest.mark.parametrize("api", replies.APIS)
NO_SHELL = [rule("shell", stage="response")]
CALL = ("shell", {"command": "secret-dir"})


def halves(api, calls):
    """A stream, cut after the frame that holds its text."""
    body = replies.reply(api, "First words.", calls, stream=True)
    cut = body.index(b"\n\n", body.index(b"First words.")) + 2
    return body[:cut], body[cut:]


@every_api
def test_text_flows_before_the_stream_ends(agent_under, model, api):
    (head, tail), go_on = halves(api, [CALL]), threading.Event()
    model.sends(head, go_on, tail)
    with agent_under([]).stream(api) as reply:
        chunks, received = reply.iter_bytes(), b""
        while received != head:
            received += next(chunks)
        go_on.set()
        assert b"".join(chunks) == tail


def test_an_agent_that_hangs_up_mid_stream_cancels_the_upstream_request(agent_under, model):
    model.sends(halves("chat", [])[0], threading.Event())
    with agent_under([]).stream("chat") as reply:
        next(reply.iter_bytes())
    assert model.hung_up.wait(20)


def test_an_agent_that_gives_up_waiting_cancels_the_upstream_request(agent_under, model):
    model.sends(threading.Event())
    agent, body = agent_under([]), json.dumps(replies.request("chat"))
    with socket.create_connection(("127.0.0.1", int(agent.url.rpartition(":")[2]))) as connection:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\napi-key: {agent.key}\r\nContent-Length: {len(body)}"
        connection.sendall(f"{head}\r\n\r\n{body}".encode())
        assert model.asked.wait(20)
    assert model.hung_up.wait(20)


@every_api
def test_a_dropped_connection_ends_the_stream_with_an_error_and_no_call(agent_under, model, api):
    (head, tail), go_on = halves(api, [CALL]), threading.Event()
    model.sends(head, tail[: tail.index(b"secret")], go_on, BREAK)
    with agent_under([]).stream(api) as reply:
        go_on.set()
        received = reply.read()
    assert received.startswith(head)
    assert b"broke off" in received
    assert b"shell" not in received


@every_api
def test_a_dead_upstream_is_a_502_that_names_it(agent_under, workspace_api, api):
    with unheard_url() as unheard:
        kind, url = "anthropic" if api == "messages" else "openai", unheard
        workspace_api.create("upstreams", name="dead", kind=kind, base_url=url, model_globs=["*"], query={"k": "hush"})
        reply = agent_under([]).relay(api, replies.request(api))
    assert (reply.status_code, reply.json()["error"]["message"]) == (502, 'The upstream "dead" cannot be reached.')


def test_an_upstreams_error_comes_back_as_it_is(agent_under, model):
    model.sends("slow down", status=429, headers={"Retry-After": "7", "Set-Cookie": "sessionid=x"})
    reply = agent_under([]).relay("chat", replies.request("chat"))
    assert (reply.status_code, reply.text, reply.headers["Retry-After"]) == (429, "slow down", "7")
    assert "Set-Cookie" not in reply.headers


def test_a_redirect_is_neither_followed_nor_passed_on(agent_under, model):
    model.sends("", status=307, headers={"Location": f"{model.url}/elsewhere"})
    reply = agent_under([]).relay("chat", replies.request("chat"))
    assert (reply.status_code, len(model.requests)) == (502, 1)
    assert "Location" not in reply.headers


@every_api
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_is_read_as_what_it_is(agent_under, model, api, stream):
    headers = {"Content-Type": "application/json" if stream else "text/event-stream", "Content-Encoding": "gzip"}
    model.sends(gzip.compress(replies.reply(api, "", [CALL], stream=stream)), status=201, headers=headers)
    reply = agent_under(NO_SHELL).relay(api, replies.request(api, stream=not stream))
    assert "blocked by firewall" in reply.text
    assert "secret-dir" not in reply.text


def test_a_reply_that_unpacks_past_the_limit_is_refused(agent_under, model):
    model.sends(gzip.compress(b'{"choices": []}'.ljust(40 * 2**20)), headers={"Content-Encoding": "gzip"})
    reply = agent_under([]).relay("chat", replies.request("chat"))
    assert reply.status_code == 502
    assert "32 MB" in reply.text


def test_a_status_that_http_does_not_have_is_a_502(agent_under, model):
    model.sends("{}", status=999)
    assert agent_under([]).relay("chat", replies.request("chat")).status_code == 502


def test_a_long_wait_for_a_call_is_filled_with_comments(agent_under, model):
    (head, tail), go_on = halves("messages", [CALL]), threading.Event()
    cut = tail.index(b"secret")
    model.sends(head, tail[:cut], go_on, tail[cut:])
    with agent_under([]).stream("messages") as reply:
        chunks, received = reply.iter_bytes(), b""
        while b": keep-alive" not in received:
            received += next(chunks)
        go_on.set()
        assert (received + b"".join(chunks)).replace(b": keep-alive\n\n", b"") == head + tail
