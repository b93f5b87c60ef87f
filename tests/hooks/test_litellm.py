import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hooks import rules
from tests.hooks.rules import EMAIL, REDACTED
from tests.support import replies
from tests.support.hooks import ask, chat_call, litellm, litellm_reply
from tests.support.rules import when
from tests.support.server import wait_for

NONE = {"action": "NONE"}


@pytest.fixture(scope="module")
def agent(agent_under):
    return agent_under(rules.ALL)


def offer(agent, *names):
    return litellm(agent, "request", tools=[replies.tool("chat", name) for name in names])


def history(agent, result):
    messages = replies.request_with_result("chat", "tickets__delete_ticket", result)["messages"]
    calls = messages[1]["tool_calls"]
    return litellm(agent, "request", structured_messages=messages, tool_calls=calls, texts=["Go.", result])


def test_a_denied_tool_is_taken_off_offer(agent):
    assert offer(agent, "search") == NONE
    stripped = {"action": "GUARDRAIL_INTERVENED", "tools": [replies.tool("chat", "search")]}
    assert offer(agent, "search", "delete_ticket") == stripped


def test_an_offer_that_cannot_go_on_is_blocked(agent, agent_under):
    assert offer(agent, "delete_ticket")["blocked_reason"].startswith('tool "delete_ticket" blocked by firewall')
    assert agent.events()[0]["verdict"] == "deny"
    rejecting = agent_under([rules.NO_DELETING], {"on_inbound_deny": "reject"})
    assert offer(rejecting, "search", "delete_ticket")["action"] == "BLOCKED"


def test_one_denied_call_blocks_the_reply(agent):
    reply = litellm(
        agent, "response", tool_calls=[chat_call("sh", {"command": "ls"}), chat_call("sh", {"command": "rm a"})]
    )
    assert reply["action"] == "BLOCKED"
    assert reply["blocked_reason"].startswith('tool "sh" blocked by firewall')


def test_cleaning_gives_back_every_call_in_order(agent):
    calls = [chat_call("search", {"q": "x"}), chat_call("send", {"to": EMAIL}, "call_2")]
    first, second = litellm(agent, "response", tool_calls=calls)["tool_calls"]
    assert (first, json.loads(second["function"]["arguments"])) == (calls[0], {"to": REDACTED})


def test_calls_in_the_history_are_not_judged_again_and_a_result_is_recorded_once(agent_under):
    agent = agent_under(rules.ALL)
    first, second = history(agent, f"Ask {EMAIL}"), history(agent, f"Ask {EMAIL}")
    assert first == second
    assert first["texts"] == ["Go.", f"Ask {REDACTED}"]
    assert first["structured_messages"][-1]["content"] == f"Ask {REDACTED}"
    assert [event["verdict"] for event in agent.events()] == ["mask"]


def test_a_result_in_the_history_is_withheld(agent):
    reply = history(agent, "SECRET")
    assert "SECRET" not in json.dumps(reply)
    assert "withheld" in reply["texts"][1]
    assert history(agent, "plain") == NONE


def test_litellms_user_and_team_are_the_caller_and_each_user_has_a_run(agent_under):
    agent = agent_under(
        [{"tool_name_glob": "*", "verdict": "deny", "args_match": when("caller.team", "eq", "interns")}]
    )

    def action(user, team):
        named = {"user_api_key_user_id": user, "user_api_key_team_alias": team, "user_api_key_end_user_id": "claimed"}
        return litellm_reply(
            agent, "deploy", {}, request_data=named, request_headers={"X-Callgate-Run-Id": "[present]"}
        )

    assert (action("ann", "ops")["action"], action("ben", "interns")["action"]) == ("NONE", "BLOCKED")
    ben, ann = agent.events()
    assert (ben["user"], ann["user"]) == ("ben", "ann")
    assert ben["run_id"] != ann["run_id"]


@pytest.mark.parametrize(
    ("mode", "field", "role"),
    [("none", "user_id", "boss"), ("none", "end_user_id", ""), ("header", "end_user_id", "boss")],
)
def test_a_client_that_names_itself_gains_no_role(agent_under, workspace_api, mode, field, role):
    user = workspace_api.create("callers", user=f"{mode} {field}", role="boss")["user"]
    agent = agent_under([], identity={"mode": mode})
    litellm_reply(agent, "deploy", {}, request_data={f"user_api_key_{field}": user})
    assert [(event["user"], event["caller_role"]) for event in agent.events()] == [(user, role)]


def test_litellms_user_is_looked_up_again_after_a_wait(agent_under):
    interns = {"tool_name_glob": "*", "verdict": "deny", "args_match": when("caller.role", "eq", "intern")}
    agent = agent_under([interns, {"tool_name_glob": "*", "verdict": "pending_approval"}])
    caller = agent.api.create("callers", user="cy", role="operator")
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(litellm_reply, agent, "deploy", {}, request_data={"user_api_key_user_id": "cy"})
        [held] = wait_for(lambda: agent.events(verdict="pending_approval"))
        agent.api.patch(f"callers/{caller['id']}", role="intern")
        agent.api.patch(f"firewall/approvals/{held['approval_id']}", status="approved")
        assert reply.result()["action"] == "BLOCKED"


def test_litellms_user_does_not_stand_in_for_a_session(agent_under):
    agent = agent_under([], identity={"mode": "signed_session", "secret": "s" * 32})
    assert litellm_reply(agent, "search", {}, request_data={"user_api_key_user_id": "ann"})["action"] == "BLOCKED"


def test_the_proxys_client_cannot_bring_a_key(agent):
    payload = {"input_type": "request", "request_headers": {"X-Callgate-Key": agent.key}}
    assert ask(agent, "litellm", payload, keyless=True)["action"] == "BLOCKED"
