from datetime import timedelta

import pytest

from firewall import tasks
from firewall.services.replay import simulations

SIMULATE = "/api/workspace/firewall/simulate"


def after(*steps, verdict="deny", **more):
    sequence = {"window_seconds": 600, "steps": [{"match": match, "min_count": count} for match, count in steps]}
    return {"tool_name_glob": steps[-1][0], "verdict": verdict, "sequence": sequence, **more}


@pytest.fixture
def simulate(api, developer):
    client = api(developer)
    return lambda *rules: client.post(SIMULATE, {"policy": {"rules": rules}}).json()


def calls(log, *names, minutes_ago=0, **fields):
    moments = (timedelta(minutes=minutes_ago, seconds=len(names) - at) for at in range(len(names)))
    return [log.call(name, ago=ago, **fields) for name, ago in zip(names, moments, strict=True)]


def test_steps_count_in_order_within_their_run_and_window(simulate, log):
    calls(log, "send", "read", "read", run_id="out of order")
    calls(log, "read", "read", run_id="slow", minutes_ago=11)
    calls(log, "send", run_id="slow")
    calls(log, "read", "read", run_id="shared", key=log.new_key("another"))
    calls(log, "send", run_id="shared")
    *_, leak = calls(log, "read", "read", "send", run_id="leak")

    report = simulate(after(("read", 2), ("send", 1), verdict="pending_approval"))
    assert (report["changed"], report["newly_held"], report["changes"][0]["example"]) == (1, 1, leak.public_id)


def test_only_calls_that_the_draft_lets_through_count(simulate, log):
    calls(log, "read", "read", "send")
    no_reading = {"tool_name_glob": "read", "verdict": "deny"}
    assert [each["tool_name"] for each in simulate(no_reading, after(("read", 2), ("send", 1)))["changes"]] == ["read"]


def test_a_call_seen_on_two_surfaces_counts_once(simulate, log):
    for minutes_ago in (3, 2, 1):
        calls(log, "send", surface="response", minutes_ago=minutes_ago + 0.5)
        calls(log, "send", surface="mcp", minutes_ago=minutes_ago)
    assert [simulate(after(("send", count)))["changed"] for count in (3, 4)] == [2, 0]


def test_a_sequence_whose_condition_needs_lost_arguments_is_unjudged(simulate, log):
    calls(log, "send", "send", text="")
    outside = {"clauses": [{"path": "$.to", "op": "contains", "value": "@"}]}
    report = simulate(after(("send", 2), args_match=outside))
    assert (report["changed"], report["unjudged"]) == (0, 2)


def test_a_long_replay_carries_its_counts_from_turn_to_turn(api, developer, log, monkeypatch):
    for name, value in (("STRETCH_EVENTS", 2), ("SECONDS_IN_REQUEST", 0), ("SECONDS_IN_TASK", 0)):
        monkeypatch.setattr(simulations, name, value)
    calls(log, *["send"] * 7, minutes_ago=30)
    calls(log, *["send"] * 6)
    client = api(developer)
    started = client.post(SIMULATE, {"policy": {"rules": [after(("send", 6))]}, "wait": 0}).json()
    tasks.advance_simulations()
    report = client.get(f"{SIMULATE}/{started['id']}").json()
    assert (report["status"], report["total"], report["changed"]) == ("done", 13, 3)


@pytest.mark.parametrize(
    ("clause", "status"),
    [
        ({"path": "lookup.owner", "value": "a"}, 403),
        ({"path": "caller.team", "value": "a"}, 403),
        ({"path": "caller.user", "value": "a"}, 403),
        ({"path": "caller.role", "value_from": "caller.team"}, 403),
        ({"path": "caller.role", "value": "a"}, 200),
    ],
)
def test_a_member_cannot_count_their_way_to_a_fact(api, member, clause, status):
    rule = {"tool_name_glob": "*", "verdict": "deny", "args_match": {"clauses": [{"not": clause | {"op": "eq"}}]}}
    assert api(member).post(SIMULATE, {"policy": {"rules": [rule]}}).status_code == status
