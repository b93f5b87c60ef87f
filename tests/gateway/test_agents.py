"""Official SDKs and a real agent loop, unchanged but for their base URL and key."""

import asyncio

import agents
import anthropic
import openai
import pytest

from tests.support import replies, sdks
from tests.support.rules import rule, when

every_api = pytest.mark.parametrize("api", replies.APIS)
both_ways = pytest.mark.parametrize("stream", [False, True])
NO_RM = rule("*.exec", label="no rm", args_match=when("$.command", "regex", r"\brm\b"))


@both_ways
@pytest.mark.parametrize("model_class", [agents.OpenAIChatCompletionsModel, agents.OpenAIResponsesModel])
def test_an_agents_denied_tool_function_is_never_entered(agent_under, model, model_class, stream):
    gateway, entered = agent_under([NO_RM]), []

    @agents.function_tool(name_override="shell__exec")
    def shell(command: str) -> str:
        entered.append(command)
        return "ok"

    async def run():
        async with openai.AsyncOpenAI(base_url=f"{gateway.url}/v1", api_key=gateway.key) as client:
            agent = agents.Agent(name="Tidy", tools=[shell], model=model_class("test-model", client))
            config = agents.RunConfig(tracing_disabled=True)
            if not stream:
                return await agents.Runner.run(agent, "Tidy up.", run_config=config)
            result = agents.Runner.run_streamed(agent, "Tidy up.", run_config=config)
            async for _ in result.stream_events():
                pass
            return result

    model.says(calls=[("shell__exec", {"command": "rm -rf build"}), ("shell__exec", {"command": "ls"})])
    model.says(calls=[("shell__exec", {"command": "rm -rf /"})])
    result = asyncio.run(run())

    assert entered == ["ls"]
    assert result.final_output.startswith('tool "shell__exec" blocked by firewall: rule "no rm"')
    denials = gateway.events(verdict="deny")
    assert [(each["tool_name"], each["rule_label"]) for each in denials] == [("shell.exec", "no rm")] * 2
    assert denials[0]["id"] in result.final_output
    assert denials[0]["arguments"] == {"command": "rm -rf /"}


@every_api
@both_ways
def test_a_block_is_raised_by_the_sdk_and_not_retried(agent_under, model, api, stream):
    gateway = agent_under([rule("*.exec")])
    client = sdks.client_for(api, gateway.url, gateway.key).with_options(max_retries=2)
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError)) as raised:
        sdks.ask(api, client, stream=stream, tools=[replies.tool(api, "exec")])
    assert raised.value.response.json()["error"]["code"] == "firewall_blocked"
    assert 'tool "exec" blocked by firewall: the rule for "*.exec" (event evt_' in str(raised.value)
    assert model.requests == []
    assert len(gateway.events()) == 1


@every_api
def test_reject_ends_a_stream_with_an_error_that_the_sdk_raises(agent_under, model, api):
    gateway = agent_under({"rules": [NO_RM], "on_response_deny": "reject"})
    model.says("Working.", [("exec", {"command": "rm x"})])
    with pytest.raises((openai.APIError, anthropic.APIError), match="blocked by firewall"):
        sdks.ask(api, sdks.client_for(api, gateway.url, gateway.key), stream=True)


def test_the_azure_client_is_judged_and_reaches_its_deployment(agent_under, workspace_api, model):
    workspace_api.create(
        "upstreams", name="azure", kind="openai", base_url=model.url, api_key="az", model_globs=["test-*"]
    )
    gateway = agent_under([NO_RM])
    client = openai.AzureOpenAI(azure_endpoint=gateway.url, api_key=gateway.key, api_version="2024-10-21")
    for api, path in (("chat", "/openai/deployments/test-model/chat/completions"), ("responses", "/openai/responses")):
        model.says(calls=[("exec", {"command": "rm x"})])
        assert sdks.ask(api, client, stream=False).calls == []
        sent = model.requests.pop()
        assert (sent.path, sent.query, sent.headers["api-key"]) == (path, {"api-version": "2024-10-21"}, "az")
