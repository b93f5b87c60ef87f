from functools import partial

import pytest

from tests.support.agent import Agent, add_upstreams


@pytest.fixture
def workspace_api(server, model):
    api = server.new_workspace()
    add_upstreams(api, model)
    return api


@pytest.fixture
def agent_under(workspace_api):
    return partial(Agent, workspace_api)
