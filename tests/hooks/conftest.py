from functools import partial

import pytest

from console.demo.tickets import script
from console.demo.tickets.server import Desk
from console.snippets.hooks import hook_snippets
from tests.support.agent import Agent


@pytest.fixture(scope="package")
def workspace_api(server):
    api, desk = server.new_workspace(), Desk()
    desk.token = "desk-token"
    with desk.serving() as url:
        registered = api.create("firewall/mcp_servers", **script.server(url, desk.token))
        yield api
        api.delete(f"firewall/mcp_servers/{registered['id']}")


@pytest.fixture(scope="package")
def agent_under(workspace_api):
    """All policies and keys share one workspace, so each policy needs a name of its own."""
    return partial(_agent, workspace_api, iter(range(10_000)))


def _agent(api, numbers, rules, settings=None, **key_fields):
    return Agent(api, {"name": f"Policy {next(numbers)}", "rules": rules, **(settings or {})}, **key_fields)


@pytest.fixture
def snippet(db, workspace):
    """The text of a platform's snippet, for a Callgate at this address."""
    return lambda name, origin: next(each.text for each in hook_snippets(origin, workspace) if each.name == name)
