"""What holds for all four: one verdict, and a denial in the caller's own words for any fault."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from firewall.wire.mcp import headers, messages, protocol
from tests.hooks import rules
from tests.support import hooks
from tests.support.agent import Agent
from tests.support.hooks import ask, decoded
from tests.support.server import running_server, wait_for

CALLS = {
    "claude-code": lambda name, arguments: hooks.tool_event(f"mcp__tickets__{name}", arguments),
    "codex": lambda name, arguments: hooks.tool_event(f"mcp__tickets__{name}", arguments),
    "litellm": lambda name, arguments: {
        "input_type": "response",
        "tool_calls": [hooks.chat_call(f"tickets__{name}", arguments)],
    },
    "agentrun/tickets": hooks.agentrun_event,
}
RESULTS = {
    "claude-code": hooks.tool_event("Bash", {}, tool_response={"stdout": "private", "interrupted": False}),
    "codex": hooks.tool_event("Bash", {}, tool_response="private"),
    "agentrun/tickets": hooks.agentrun_event("get", {}, result={"content": [{"type": "text", "text": "private"}]}),
}
UNREADABLE = [
    b"",
    b"{",
    b"[]",
    b"{}",
    b"\xff",
    b'{"a": 1, "a": 2}',
    b"[" * 500,
    b'{"tool_name": 5, "input_type": 5, "event": 5}',
]
ODD_VALUES = [None, 5, 10**400, "", "\0\ud800", [], [None], {"a": {}}]


@pytest.fixture(scope="module")
def agent(agent_under):
    return agent_under(rules.ALL)


def denies(hook, reply):
    if hook == "litellm":
        return reply["action"] == "BLOCKED"
    if hook.startswith("agentrun"):
        return reply.get("response", {}).get("status_code") == 403
    return reply.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"


def given_to_the_model(hook, reply):
    if hook == "claude-code":
        return reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
    return reply["reason"] if hook == "codex" else json.dumps(decoded(reply))


@pytest.mark.parametrize(
    ("name", "arguments", "verdict"),
    [
        ("get_ticket", {"command": "ls"}, "audit"),
        ("get_ticket", {"command": "ls; rm a"}, "deny"),
        ("get_ticket", {"command": "ls '"}, "deny"),
        ("get_ticket", "not an object", "deny"),
        ("delete_ticket", {}, "deny"),
    ],
)
def test_one_call_gets_one_verdict(agent_under, name, arguments, verdict):
    agent = agent_under(rules.ALL, mcp_servers=["tickets"])
    agent.evaluate(tool_name=f"tickets.{name}", arguments=arguments)
    for hook, payload in CALLS.items():
        assert denies(hook, ask(agent, hook, payload(name, arguments))) == (verdict == "deny"), hook
    for path, listed_as in (("/mcp", f"tickets__{name}"), ("/mcp/tickets", name)):
        meta = {protocol.VERSION_KEY: protocol.STATELESS_VERSION, protocol.CAPABILITIES_KEY: {}}
        request = messages.request(1, "tools/call", {"name": listed_as, "arguments": arguments, "_meta": meta})
        sent = {headers.VERSION: protocol.STATELESS_VERSION, "Content-Type": "application/json"}
        agent.post(path, request.document, headers=sent | headers.written(request, {}))
    events = agent.events()
    assert len(events) == len(CALLS) + 3
    assert {(event["verdict"], event["tool_name"]) for event in events} == {(verdict, f"tickets.{name}")}
    assert len({event["rule_id"] for event in events}) == 1


@pytest.mark.parametrize("hook", CALLS)
@pytest.mark.parametrize("sent", [{}, {"Authorization": "Bearer cgk_wrong"}])
def test_a_bad_key_denies_the_call_and_withholds_the_result(agent, hook, sent):
    assert denies(hook, ask(agent, hook, CALLS[hook]("run", {}), keyless=True, headers=sent))
    if hook in RESULTS:
        text = given_to_the_model(hook, ask(agent, hook, RESULTS[hook], keyless=True, headers=sent))
        assert ("private" in text, "Callgate key" in text) == (False, True)


@pytest.mark.parametrize("hook", RESULTS)
def test_a_bad_identity_withholds_the_result_under_any_policy(agent_under, hook):
    agent = agent_under([], identity={"mode": "signed_session", "secret": "s" * 32})
    assert "private" not in given_to_the_model(hook, ask(agent, hook, RESULTS[hook]))


@pytest.mark.parametrize("hook", CALLS)
def test_an_unreadable_payload_is_denied_and_recorded(agent_under, hook):
    agent = agent_under([])
    for body in UNREADABLE:
        assert denies(hook, ask(agent, hook, body)), body
    assert [event["verdict"] for event in agent.events()] == ["deny"] * len(UNREADABLE)
    assert denies(hook, ask(agent, hook, b"{}", headers={"Content-Encoding": "br"}))


def test_an_unreadable_result_is_not_answered_as_if_it_were_a_call(agent):
    assert ask(agent, "claude-code", b'{"hook_event_name": "PostToolUse", "tool_re')["continue"] is False
    assert ask(agent, "claude-code?hook_event_name=PostToolUse", b"{")["continue"] is False
    assert ask(agent, "codex?hook_event_name=PostToolUse", b"{")["decision"] == "block"


@pytest.mark.parametrize("hook", CALLS)
def test_no_odd_value_in_any_field_is_a_fault_of_ours(agent, hook):
    extras = ["model", "request_data", "request_headers", "tools", "texts", "structured_messages", "toolname"]
    for payload in (CALLS[hook]("run", {}), RESULTS.get(hook, {"input_type": "request"})):
        for field in [*payload, *extras]:
            for value in ODD_VALUES:
                reply = ask(agent, hook, payload | {field: value})
                assert "Callgate failed" not in str(decoded(reply) if "response" in reply else reply), (field, value)


@pytest.mark.parametrize("hook", CALLS)
def test_shadow_mode_touches_nothing_even_where_it_cannot_read(agent_under, hook):
    agent = agent_under(
        [rules.NO_DELETING, {**rules.MASK_EMAIL, "mask": {"custom": ["private"]}}], {"shadow_mode": True}
    )
    for payload in (CALLS[hook]("delete_ticket", {}), RESULTS.get(hook, b"{"), b"{"):
        assert ask(agent, hook, payload) == ({"action": "NONE"} if hook == "litellm" else {})
        assert agent.events()[0]["reason"].startswith("[shadow] would")


@pytest.mark.parametrize("hook", ["claude-code", "codex", "litellm"])
@pytest.mark.parametrize("status", ["approved", "rejected"])
def test_a_held_call_is_answered_once_a_person_has_decided(agent_under, hook, status):
    agent = agent_under([{"tool_name_glob": "*", "verdict": "pending_approval"}])
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(ask, agent, hook, CALLS[hook]("refund", {}))
        [held] = wait_for(lambda: agent.events(verdict="pending_approval"))
        agent.api.patch(f"firewall/approvals/{held['approval_id']}", status=status)
        assert denies(hook, reply.result()) == (status == "rejected")


def test_what_cannot_be_recorded_is_denied(tmp_path):
    with running_server(tmp_path, "--no-tasks") as server:
        agent = Agent(server.bootstrap(), [{**rules.MASK_EMAIL, "mask": {"custom": ["private"]}}])
        with server.database() as database:
            database.execute("ALTER TABLE firewall_event RENAME TO out_of_reach")
        for hook, payload in CALLS.items():
            assert denies(hook, ask(agent, hook, payload("run", {}))), hook
        for hook, payload in RESULTS.items():
            assert "blocked by firewall" in given_to_the_model(hook, ask(agent, hook, payload)), hook
