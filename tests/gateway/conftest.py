from functools import partial

import pytest

from tests.support.agent import Agent, add_upstreams
from tests.support.server import running_server


@pytest.fixture(scope="package")
def two_workers(tmp_path_factory):
    """A gateway with no background tasks."""
    with running_server(tmp_path_factory.mktemp("two-workers"), "--workers", "2", "--no-tasks") as server:
        yield server


@pytest.fixture
def workspace_api(server, model):
    api = server.new_workspace()
    add_upstreams(api, model)
    return api


@pytest.fixture
def agent_under(workspace_api):
    return partial(Agent, workspace_api)
