"""What must hold from one turn to the next."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import replies
from tests.support.rules import rule

NO_SHELL = [rule("shell", stage="response")]
THOUGHT = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]}
THOUGHTFUL = replies.request("messages", thinking={"type": "adaptive"}, messages=[THOUGHT])
STALE = json.dumps(
    {"type": "error", "error": {"message": "This `thinking` block is bound to a different conversation."}}
)


@pytest.mark.parametrize("stream", [False, True])
def test_a_removed_call_is_answered_each_time_its_response_is_continued(agent_under, model, stream):
    agent = agent_under(NO_SHELL)
    model.says(calls=[("shell", {}), ("read", {})])
    agent.relay("responses", replies.request("responses", stream=stream))
    own_answer = {"type": "function_call_output", "call_id": "call_1", "output": "text"}
    for given in ([own_answer], "Go on."):
        agent.relay("responses", replies.request("responses", previous_response_id="resp_1", input=given))
        answer, rest = model.requests[-1].json["input"]
        assert (answer["type"], answer["call_id"]) == ("function_call_output", "call_0")
        assert "blocked by firewall" in answer["output"]
        assert rest in (own_answer, {"role": "user", "content": "Go on."})


def test_a_conversation_gets_the_answer_once_it_has_accepted_a_turn(agent_under, model):
    agent, body = agent_under(NO_SHELL), replies.request("responses", conversation={"id": "conv_1"})
    model.says(calls=[("shell", {})])
    model.sends("busy", status=503)
    for _ in range(4):
        agent.relay("responses", body)
    assert [len(each.json["input"]) for each in model.requests] == [1, 2, 2, 1]


def test_stale_thinking_is_dropped_rather_than_leaving_the_conversation_stuck(agent_under, model):
    model.sends(STALE, status=400)
    reply = agent_under([]).post("/v1/messages", THOUGHTFUL, headers={"anthropic-beta": "other"})
    retry = model.requests[1]
    assert reply.status_code == 200
    assert retry.json["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert retry.headers["anthropic-beta"] == "other,thinking-binding-controls-2026-08-01"


def test_the_first_error_comes_back_when_dropping_does_not_help(agent_under, model):
    model.sends(STALE, status=400)
    model.sends("unknown beta", status=400)
    assert agent_under([]).relay("messages", THOUGHTFUL).text == STALE
    assert len(model.requests) == 2


@pytest.mark.parametrize("api", replies.APIS)
def test_a_repeated_result_is_masked_each_time_and_recorded_once(agent_under, model, api):
    agent = agent_under([rule("*", "mask", stage="result", mask={"presets": ["email"]})])
    for call_id in ("a", "a", "b"):
        agent.relay(api, replies.request_with_result(api, "read", "desk@example.com", call_id))
    assert all(b"[redacted:email]" in each.body for each in model.requests)
    events = agent.events(surface="result")
    assert [(each["verdict"], each["call_id"]) for each in events] == [("mask", "b"), ("mask", "a")]
    assert "desk@" not in json.dumps(events)


def test_parallel_requests_record_a_result_once(agent_under):
    agent = agent_under([rule("*", "mask", stage="result", mask={"presets": ["email"]})])
    bodies = [replies.request_with_result("chat", "read", "desk@example.com " * 2000, f"id{n // 4}") for n in range(20)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda body: agent.relay("chat", body), bodies))
    assert len(agent.events(surface="result")) == 5


def test_a_long_new_result_is_masked_whole_and_its_offer_recorded_once(agent_under, model):
    agent = agent_under([rule("*", "mask", stage="result", mask={"presets": ["email"]})])
    body = replies.request_with_result("chat", "read", "desk@example.com " * 2000)
    agent.relay("chat", body | {"tools": [replies.tool("chat", "read")]})
    assert model.requests[-1].body.count(b"[redacted:email]") == 2000
    assert len(agent.events(surface="inbound")) == 1
