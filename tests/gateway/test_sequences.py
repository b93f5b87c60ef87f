from concurrent.futures import ThreadPoolExecutor

from tests.support.agent import Agent
from tests.support.rules import rule


def limit(*steps):
    listed = [{"match": match, "min_count": count} for match, count in steps]
    return rule(steps[-1][0], label="limit", sequence={"window_seconds": 600, "steps": listed})


def verdict(agent, tool, **fields):
    return agent.evaluate(tool_name=tool, **fields).json()["verdict"]


def test_a_sequence_stops_its_last_call_in_its_own_run_only(agent_under):
    rules = [rule("*", "allow"), limit(("crm.read*", 3), ("mail.send", 1))]
    agent, other_key = agent_under(rules), agent_under(rules)
    for _ in range(3):
        assert verdict(agent, "mail.send", run_id="a") == "allow"
        assert verdict(agent, "crm.read_one", run_id="a") == "allow"
    assert verdict(agent, "mail.send", run_id="b") == verdict(other_key, "mail.send", run_id="a") == "allow"
    assert verdict(agent, "mail.send", run_id="a") == "deny"
    assert agent.events(verdict="deny")[0]["rule_label"] == "limit"


def test_leaving_the_run_out_escapes_no_limit_and_an_edit_loses_no_count(agent_under):
    agent = agent_under([limit(("send", 3))])
    assert [verdict(agent, "send") for _ in range(3)] == ["audit", "audit", "deny"]
    agent.api.patch(f"firewall/policies/{agent.policy_id}", rules=[limit(("send", 4))])
    assert [verdict(agent, "send") for _ in range(2)] == ["audit", "deny"]


def test_a_rate_limit_is_exact_with_two_workers_and_parallel_calls(two_workers):
    agent = Agent(two_workers.new_workspace(), [limit(("send", 11))])
    with ThreadPoolExecutor(16) as pool:
        verdicts = list(pool.map(lambda _: verdict(agent, "send"), range(64)))
    assert (verdicts.count("audit"), verdicts.count("deny")) == (10, 54)
