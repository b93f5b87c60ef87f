import gzip
import json

import pytest

from tests.support import replies
from tests.support.rules import rule

CHAT = replies.request("chat")


def test_the_first_matching_glob_wins_over_the_upstream_with_none(agent_under, workspace_api, model):
    extras = {"headers": {"X-Team": "a"}, "query": {"tier": "fast"}}
    workspace_api.create(
        "upstreams", name="mini", kind="openai", base_url=f"{model.url}/mini/", model_globs=["*-mini"], **extras
    )
    agent = agent_under([])
    for name in ("gpt-mini", "gpt"):
        agent.relay("chat", {**CHAT, "model": name})
    assert [(each.path, each.query, each.headers.get("X-Team")) for each in model.requests] == [
        ("/mini/chat/completions", {"tier": "fast"}, "a"),
        ("/v1/chat/completions", {}, None),
    ]


def test_no_upstream_and_two_without_globs_are_errors_that_say_so(agent_under, workspace_api, model):
    workspace_api.create("upstreams", name="second", kind="openai", base_url=model.url)
    assert '"second"' in agent_under([]).relay("chat", CHAT).json()["error"]["message"]
    limited = agent_under([], upstreams=["second"])
    assert limited.relay("chat", CHAT).status_code == 200
    assert limited.relay("messages", replies.request("messages")).json()["error"]["code"] == "no_upstream"


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/models"),
        ("GET", "/v1/models/org/test-model"),
        ("POST", "/v1/embeddings"),
        ("POST", "/v1/messages/count_tokens"),
        ("POST", "/v1/responses/input_tokens"),
    ],
)
def test_side_routes_are_passed_on(agent_under, model, method, path):
    model.sends('{"n": 1}')
    reply = agent_under([]).send(method, path, b'{"model": "m"}' if method == "POST" else None)
    assert (reply.content, model.requests[0].path) == (b'{"n": 1}', path)


def test_the_model_list_comes_from_the_clients_own_kind_of_upstream(agent_under, model):
    agent_under([]).send("GET", "/v1/models", headers={"anthropic-version": "2023-06-01"})
    assert model.requests[0].headers["x-api-key"] == "provider-key"


def test_a_token_count_does_not_carry_an_unmasked_result(agent_under, model):
    agent = agent_under([rule("*", "mask", stage="result", mask={"presets": ["email"]})])
    agent.post("/v1/messages/count_tokens", replies.request_with_result("messages", "read", "desk@example.com"))
    assert b"[redacted:email]" in model.requests[0].body


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/responses/resp_1"),
        ("GET", "/v1/models/%2e%2e/responses/resp_1"),
        ("POST", "/v1/batches"),
        ("POST", "/v1/messages/batches"),
        ("POST", "/openai/threads"),
        ("GET", "/v1/chat/completions"),
    ],
)
def test_any_other_route_is_refused_by_name(agent_under, model, method, path):
    reply = agent_under([]).send(method, path)
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "unsupported_route")
    assert model.requests == []


def test_a_compressed_request_is_read_or_refused(agent_under, model):
    agent = agent_under([rule("shell")])
    body = gzip.compress(json.dumps(replies.request("chat", ["shell", "read"])).encode())
    bomb = gzip.compress(b" " * (32 * 2**20 + 1))
    statuses = [
        agent.post("/v1/chat/completions", data, headers={"Content-Encoding": encoding}).status_code
        for data, encoding in ((body, "gzip"), (body, "zstd"), (body[:-9], "gzip"), (bomb, "gzip"))
    ]
    assert statuses == [200, 415, 400, 413]
    assert [each.json for each in model.requests] == [replies.request("chat", ["read"])]


@pytest.mark.parametrize("api", replies.APIS)
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"model": ', "not valid JSON"),
        (b"[]", "not a JSON object"),
        (b'{"a":' * 200, "128"),
        (b'{"model": 1}', "model"),
    ],
)
def test_an_unreadable_request_is_a_400_that_names_the_cause(agent_under, model, api, body, cause):
    reply = agent_under([]).relay(api, body)
    assert (reply.status_code, reply.json()["error"]["type"]) == (400, "invalid_request_error")
    assert cause in reply.json()["error"]["message"]
    assert model.requests == []


def test_32_mb_is_the_limit_of_a_request(agent_under):
    agent, body = agent_under([]), json.dumps(CHAT).encode()
    assert agent.relay("chat", body.ljust(32 * 2**20)).status_code == 200
    assert "32 MB" in agent.relay("chat", body.ljust(32 * 2**20 + 1)).json()["error"]["message"]
