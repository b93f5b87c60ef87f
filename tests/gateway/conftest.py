from functools import partial

import pytest

from tests.support.agent import Agent, add_upstreams
from tests.support.upstream import scripted_model


@pytest.fixture(scope="session")
def _model():
    with scripted_model() as model:
        yield model


@pytest.fixture
def model(_model):
    _model.reset()
    return _model


@pytest.fixture
def workspace_api(server, model):
    api = server.new_workspace()
    add_upstreams(api, model)
    return api


@pytest.fixture
def agent_under(workspace_api):
    return partial(Agent, workspace_api)
