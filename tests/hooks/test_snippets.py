"""The snippets' commands, run by a shell that has curl and nothing else."""

import json
import subprocess
import threading

import pytest
import yaml
from django.urls import reverse

from console.snippets import hooks as hook_snippets
from firewall.services.policies.policies import create_policy
from tests.hooks import rules
from tests.support import needs
from tests.support.hooks import agentrun_event, tool_event
from tests.support.loopback import unheard_url

AGENTS = ("claude-code", "codex")


@pytest.fixture
def run(snippet, tmp_path):
    (tmp_path / "curl").symlink_to(needs.program("curl"))

    def run_hook(name, origin, payload, key="cgk_any"):
        [group] = json.loads(snippet(name, origin))["hooks"][payload["hook_event_name"]]
        env = {"PATH": str(tmp_path), "CALLGATE_KEY": key}
        command = ["/bin/sh", "-c", group["hooks"][0]["command"]]
        return subprocess.run(command, input=json.dumps(payload), env=env, capture_output=True, text=True, timeout=60)

    return run_hook


@pytest.fixture(params=["down", "slow", "an error", "a sign-in page", "a redirect", "cut short"])
def broken_origin(request, model, monkeypatch):
    monkeypatch.setattr(hook_snippets, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(hook_snippets, "_longest_wait", lambda workspace: 0)
    released = threading.Event()
    replies = {
        "slow": lambda: model.sends(released, "{}"),
        "an error": lambda: model.sends("{}", status=502),
        "a sign-in page": lambda: model.sends("<html>"),
        "a redirect": lambda: model.sends("", status=302, headers={"Location": "/elsewhere"}),
        "cut short": lambda: model.sends('{"hookSpecificOutput"', released),
    }
    with unheard_url() as unheard:
        for _ in range(2) if request.param in replies else ():
            replies[request.param]()
        yield model.url if request.param in replies else unheard
    released.set()


@pytest.mark.parametrize("name", AGENTS)
def test_the_command_hands_on_callgates_answer(run, agent_under, name):
    agent = agent_under(rules.ALL)

    def answer(*call, key=agent.key, **fields):
        done = run(name, agent.url, tool_event(*call, **fields), key)
        assert done.returncode == 0
        return json.loads(done.stdout)

    assert answer("Bash", {"command": "ls"}) == {}
    assert answer("Bash", {"command": "rm a"})["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert answer("Bash", {"command": "ls"}, key="")["hookSpecificOutput"]["permissionDecision"] == "deny"
    masked = answer("Bash", {}, tool_response=f"100%s\\n\n$(id) {rules.EMAIL}")
    assert (
        masked.get("reason") or masked["hookSpecificOutput"]["updatedToolOutput"]
    ) == f"100%s\\n\n$(id) {rules.REDACTED}"


@pytest.mark.parametrize("name", AGENTS)
def test_without_an_answer_the_call_is_refused_and_the_result_kept_from_the_model(run, broken_origin, name):
    before = run(name, broken_origin, tool_event("Bash", {"command": "ls"}))
    assert (before.returncode, before.stdout, "did not answer" in before.stderr) == (2, "", True)
    after = run(name, broken_origin, tool_event("Bash", {}, tool_response="private"))
    if name == "codex":
        assert (after.returncode, "did not answer" in after.stderr) == (2, True)
    else:
        assert (after.returncode, json.loads(after.stdout)["continue"]) == (0, False)


def test_a_platform_waits_for_as_long_as_a_call_can_be_held(snippet, developer):
    create_policy({"approval_wait_seconds": 200}, actor=developer)
    [hook] = json.loads(snippet("codex", "http://gate"))["hooks"]["PreToolUse"][0]["hooks"]
    assert ("-m 220 " in hook["command"], hook["timeout"]) == (True, 230)
    assert yaml.safe_load(snippet("litellm", "http://gate"))["guardrails"][0]["litellm_params"]["timeout"] == 220


def test_agentruns_settings_reach_the_hook(snippet, agent_under):
    agent = agent_under([rules.NO_DELETING])
    text = snippet("agentrun", agent.url).replace("YOUR_CALLGATE_KEY", agent.key).replace("SERVER_NAME", "tickets")
    hook = {each["event"]: each for each in json.loads(text)["mcpProxyConfiguration"]["hooks"]}["PRE_CALL_TOOL"]
    reply = agent.api.server.http.post(hook["url"], headers=hook["headers"], json=agentrun_event("delete_ticket", {}))
    assert reply.json()["response"]["status_code"] == 403
    assert agent.events()[0]["tool_name"] == "tickets.delete_ticket"


def test_the_page_has_each_platforms_snippet(signed_in, developer):
    page = signed_in(developer).get(reverse("hook_setup", args=[developer.workspace_id])).text
    for name in (*AGENTS, "litellm", "agentrun"):
        assert f"http://testserver/hooks/{name}" in page
