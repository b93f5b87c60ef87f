import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import replies
from tests.support.rules import rule

MASK = rule("*", "mask", stage="result", mask={"presets": ["email"]})


def test_the_answer_names_an_event_that_is_already_in_the_log(agent_under):
    agent = agent_under([rule("*.exec", label="no exec", skill_name_glob="ops")])
    reply = agent.evaluate(tool_name="mcp__shell__exec", arguments={"a": 1}, skill_name="ops", run_id="run-1")
    [event] = agent.events()
    answer = reply.json()
    assert (answer["verdict"], answer["rule_label"], answer["event_id"]) == ("deny", "no exec", event["id"])
    expected = {
        "surface": "mcp",
        "tool_name": "shell.exec",
        "wire_name": "mcp__shell__exec",
        "rule_id": answer["rule_id"],
        "policy_id": agent.policy_id,
        "policy_version": 1,
        "run_id": "run-1",
        "request_id": reply.headers["X-Callgate-Request-Id"],
        "arguments": {"a": 1},
    }
    assert {field: event[field] for field in expected} == expected


@pytest.mark.parametrize("stage", [{"stage": "result"}, {}])
@pytest.mark.parametrize("shape", [str, lambda text: {"to": [text]}])
def test_a_result_comes_back_masked(agent_under, stage, shape):
    answer = agent_under([MASK]).evaluate(tool_name="read", result=shape("desk@example.com"), **stage).json()
    assert (answer["verdict"], answer["result"]) == ("mask", shape("[redacted:email]"))


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "tool_name"),
        ({"tool_name": 1}, "tool_name"),
        ({"tool_name": "x", "stage": "later"}, "stage"),
        ({"tool_name": "x", "argument": {}}, "argument"),
    ],
)
def test_a_wrong_field_is_named(agent_under, fields, named):
    reply = agent_under([]).evaluate(**fields)
    assert reply.status_code == 400
    assert named in reply.json()["error"]["message"]


def test_arguments_past_the_limit_are_refused(agent_under):
    reply = agent_under([]).evaluate(tool_name="x", arguments={"text": "x" * 8 * 2**20})
    assert reply.status_code == 413
    assert "8 MB" in reply.text


def test_nul_and_half_a_surrogate_pair_spoil_no_write(agent_under, model):
    agent, odd = agent_under([]), "a\0b\ud83d"
    assert agent.evaluate(tool_name="a\0b", arguments={odd: odd}, run_id=odd, destination="a\0b").status_code == 200
    model.says(calls=[(odd, {"text": odd})])
    assert agent.relay("chat", replies.request("chat", [odd], model=odd)).status_code == 200
    assert [each["arguments"] for each in agent.events(surface="response")] == [{"text": odd}]


def test_secrets_and_switched_off_arguments_are_not_stored(agent_under, workspace_api):
    agent = agent_under([])
    agent.evaluate(
        tool_name="pay", arguments={"card": "4111 1111 1111 1111"}, destination="https://me:hunter2@a.example"
    )
    workspace_api.patch("firewall/settings", store_arguments=False)
    agent.evaluate(tool_name="pay", arguments={"note": "private words"})
    stored = json.dumps(agent.events())
    assert [secret for secret in ("4111 1111", "hunter2", "private words") if secret in stored] == []


def test_parallel_calls_each_get_an_event_of_their_own(agent_under):
    agent = agent_under([])
    with ThreadPoolExecutor(16) as pool:
        answered = set(pool.map(lambda n: agent.evaluate(tool_name=f"tool_{n % 7}").json()["event_id"], range(200)))
    assert {each["id"] for each in agent.events(limit=500)} == answered
    assert len(answered) == 200
