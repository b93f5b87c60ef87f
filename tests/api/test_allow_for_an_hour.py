"""An exception made from an event, checked against the running gateway."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.agent import Agent

NO_RM = {
    "tool_name_glob": "shell.*",
    "verdict": "deny",
    "priority": 5,
    "args_match": {"clauses": [{"path": "$.command", "op": "contains", "value": "rm "}]},
}


@pytest.fixture
def team(server):
    return server.new_workspace()


def verdict(agent, tool="shell__exec", **arguments):
    return agent.evaluate(tool_name=tool, arguments=arguments).json()["verdict"]


def allow(agent, tool="shell__exec", **arguments):
    blocked = agent.evaluate(tool_name=tool, arguments=arguments).json()
    assert blocked["verdict"] == "deny"
    return agent.api.request("POST", "firewall/rules/allow-for-an-hour", json={"event_id": blocked["event_id"]})


def test_it_lets_that_key_repeat_that_call_and_nothing_more(team):
    agent = Agent(team, [{"tool_name_glob": "x", "verdict": "allow", "priority": 1}, NO_RM])
    other_key = team.create("keys", name="other", firewall_policy_id=agent.policy_id)["key"]

    rule = allow(agent, command="rm notes.txt", why="tidy").json()

    assert rule["position"] == 2
    assert timedelta(minutes=55) < datetime.fromisoformat(rule["expires_at"]) - datetime.now(UTC) <= timedelta(hours=1)
    assert verdict(agent, command="rm notes.txt", why="worded anew") == "allow"
    assert verdict(agent, command="rm other.txt") == "deny"
    assert verdict(agent, "shell__spawn", command="rm notes.txt") == "deny"
    agent.key = other_key
    assert verdict(agent, command="rm notes.txt") == "deny"


def test_values_that_only_an_earlier_rule_reads_may_vary_and_that_rule_still_holds(team):
    anywhere = {"clauses": [{"path": "$", "op": "contains", "value": "secret"}]}
    agent = Agent(team, [NO_RM | {"priority": 1, "args_match": anywhere}, NO_RM])

    allow(agent, command="rm notes.txt", why="tidy")

    assert verdict(agent, command="rm notes.txt", why="worded anew") == "allow"
    assert verdict(agent, command="rm notes.txt", why="secret") == "deny"


def test_a_tool_that_an_allow_list_lacks_is_allowed_whatever_its_arguments(team):
    agent = Agent(team, {"default_verdict": "deny"})

    allow(agent, "search", query="a")

    assert (verdict(agent, "search", query="b"), verdict(agent, "other")) == ("allow", "deny")


def test_a_blocked_destination_is_allowed_by_its_host(team):
    agent = Agent(team, [{"tool_name_glob": "*", "verdict": "deny", "stage": "egress", "egress": {"deny": ["*.test"]}}])

    allow(agent, "fetch", url="https://a.test/1")

    assert verdict(agent, "fetch", url="https://a.test/2") != "deny"
    assert verdict(agent, "fetch", url="https://b.test/1") == "deny"


@pytest.mark.parametrize(
    ("policy", "tool", "command"),
    [
        ({"default_verdict": "deny"}, "*", "ls"),
        ({"rules": [NO_RM]}, "shell__exec", "rm " + "x" * 20_000),
    ],
    ids=["a tool named like a glob", "arguments that the log cut"],
)
def test_it_saves_nothing_when_it_cannot_be_narrow(team, policy, tool, command):
    agent = Agent(team, policy)

    assert allow(agent, tool, command=command).status_code == 409
    assert team.get(f"firewall/policies/{agent.policy_id}")["version"] == 1


def denying(path, op, value):
    return [NO_RM | {"args_match": {"clauses": [{"path": path, "op": op, "value": value}]}}]


RUNS_RM = denying("$.command", "runs", {"program": "rm", "args": ["/srv/*"]})


@pytest.mark.parametrize(
    ("rules", "arguments", "change"),
    [
        (RUNS_RM, {"command": "rm", "args": ["/srv/a"]}, {"args": ["/srv/b"]}),
        (RUNS_RM, {"command": "rm /srv/a"}, {"args": ["/srv/b"]}),
        (RUNS_RM, {"command": "rm /srv/a"}, {"Args": ["/srv/b"]}),
        (RUNS_RM, {"command": "rm /srv/a", "args": []}, {"args": "/srv/b"}),
        (RUNS_RM, {"command": "rm x", "cwd": "/srv/a"}, {"cwd": "/srv/b"}),
        (denying("$.path", "path_under", "/srv"), {"path": "x", "workdir": "/srv/a"}, {"workdir": "/srv/b"}),
    ],
)
def test_what_an_operator_reads_beside_its_value_may_not_vary(team, rules, arguments, change):
    agent = Agent(team, rules)

    allow(agent, **arguments)

    assert verdict(agent, **arguments) == "allow"
    assert verdict(agent, **arguments | change) == "deny"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"Command": "rm /srv/a"}, "$.command, which is given in different letter case"),
        ({"command": "ls", "Command": "rm /srv/a"}, "$.command, which is given twice"),
        ({"command": "rm", "Args": ["/srv/a"]}, "$.args, which is given in different letter case"),
        ({"command": "rm x", "CWD": "/srv"}, "$.cwd (or 7 other names), which is given in different letter case"),
    ],
)
def test_a_call_blocked_for_a_name_in_other_letter_case_gets_no_exception_and_is_told_why(team, arguments, words):
    refusal = allow(Agent(team, RUNS_RM), **arguments)

    assert refusal.status_code == 409
    assert words in refusal.text
