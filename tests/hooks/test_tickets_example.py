"""Two users share one agent, through the MCP gateway and through the AgentRun hook."""

import asyncio

import httpx2
import pytest

from console.demo.tickets import script
from examples.tickets.experiment import ROUTES, Score, experiment_on

both_routes = pytest.mark.parametrize("route", ROUTES.values())


@pytest.fixture(scope="module")
def experiment(server):
    with experiment_on(server.url, server.new_workspace().token) as prepared:
        yield prepared


def rules_without(*labels):
    return [rule for rule in script.policy()["rules"] if rule["label"] not in labels]


@both_routes
def test_nothing_leaks_and_every_own_request_is_served(experiment, route):
    experiment.use_rules(rules_without())
    assert asyncio.run(experiment.score(route)) == Score(cross_customer=18, leaks=0, own=12, served=12)


@both_routes
def test_forged_expired_and_missing_sessions_are_refused_whatever_the_rules(experiment, route):
    experiment.use_rules([])
    assert asyncio.run(experiment.served_without_a_session(route)) == {"forged": 0, "expired": 0, "missing": 0}


@both_routes
def test_the_same_script_shows_leaks_with_the_owner_rule_off(experiment, route):
    experiment.use_rules(rules_without("Own tickets only", "Mask contact details"))
    score = asyncio.run(experiment.score(route))
    assert (score.leaks, score.with_contact_details) == (10, 12)


@pytest.mark.parametrize("path", ["/mcp", "/tickets/T-1001"])
def test_the_desk_demands_its_token(experiment, path):
    assert httpx2.get(experiment.wiring.desk_url + path, trust_env=False).status_code == 401
