import json

import pytest

from tests.hooks import rules
from tests.hooks.rules import EMAIL, REDACTED
from tests.support.hooks import ask, claude_code, codex
from tests.support.rules import when


@pytest.fixture(scope="module")
def agent(agent_under):
    return agent_under(rules.ALL)


def output_for(agent, name, response):
    return claude_code(agent, name, {}, tool_response=response)["hookSpecificOutput"]["updatedToolOutput"]


@pytest.mark.parametrize("hook", [claude_code, codex])
def test_a_pass_says_nothing_and_is_recorded_in_the_agents_session(agent, hook):
    assert hook(agent, "Bash", {"command": "ls"}, model="m-1") == {}
    event = agent.events()[0]
    assert [event[field] for field in ("surface", "run_id", "call_id", "model")] == [
        "mcp",
        "session-1",
        "toolu_1",
        "m-1",
    ]


@pytest.mark.parametrize("hook", [claude_code, codex])
def test_a_denial_names_the_tool_and_the_rule(agent, hook):
    reply = hook(agent, "Bash", {"command": "sudo rm x"})["hookSpecificOutput"]
    assert (reply["hookEventName"], reply["permissionDecision"]) == ("PreToolUse", "deny")
    assert reply["permissionDecisionReason"].startswith('tool "Bash" blocked by firewall: rule "No rm"')


def test_cleaning_leaves_claude_codes_permission_prompt_in_place(agent):
    reply = claude_code(agent, "Bash", {"command": f"mail {EMAIL}", "timeout": 5})
    cleaned = {"command": f"mail {REDACTED}", "timeout": 5}
    assert reply == {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": cleaned}}


def test_codex_gets_cleaned_input_in_the_one_form_that_it_applies(agent):
    reply = codex(agent, "Bash", {"command": f"mail {EMAIL}"})["hookSpecificOutput"]
    assert (reply["permissionDecision"], reply["updatedInput"]) == ("allow", {"command": f"mail {REDACTED}"})


def test_a_skills_command_cannot_be_cleaned_and_so_is_denied(agent):
    reply = claude_code(agent, "Bash", {"command": f"mail {EMAIL}"}, hook_event_name="PreSkillShellCommand")
    reply = reply["hookSpecificOutput"]
    assert (reply["hookEventName"], reply["permissionDecision"]) == ("PreSkillShellCommand", "deny")


def test_a_relative_path_is_read_from_the_agents_working_directory(agent_under):
    inside = {"tool_name_glob": "Read", "verdict": "allow", "args_match": when("$.file_path", "path_under", "/srv/app")}
    agent = agent_under([inside], {"default_verdict": "deny"})
    assert claude_code(agent, "Read", {"file_path": "src/a.py"}) == {}
    assert agent.events()[0]["arguments"] == {"file_path": "src/a.py"}
    assert claude_code(agent, "Read", {"file_path": "../other/a.py"})
    assert claude_code(agent, "Read", {"file_path": "src/a.py"}, cwd="/etc")


@pytest.mark.parametrize(
    "event", [{"hook_event_name": "Stop"}, {"hook_event_name": "PermissionRequest", "tool_name": "x"}]
)
def test_an_event_with_nothing_new_to_judge_is_left_alone(agent_under, event):
    agent = agent_under([], {"default_verdict": "deny"})
    assert (ask(agent, "claude-code", event), agent.events()) == ({}, [])


SHAPES = {
    "Bash": lambda text: {"stdout": text, "stderr": "", "interrupted": False},
    "Read": lambda text: {"type": "text", "file": {"filePath": "/a", "content": text, "numLines": 1}},
    "Grep": lambda text: {"mode": "content", "numFiles": 1, "filenames": [text]},
    "mcp__crm__as_text": lambda text: text,
    "mcp__crm__as_blocks": lambda text: [{"type": "text", "text": text}],
    "mcp__crm__as_result": lambda text: {"content": [{"type": "text", "text": text}], "structuredContent": {"a": text}},
    "mcp__crm__as_value": lambda text: {"rows": [{"contact": text}]},
}


@pytest.mark.parametrize("name", SHAPES)
def test_masked_output_keeps_its_shape(agent, name):
    assert output_for(agent, name, SHAPES[name](f"Ask {EMAIL}")) == SHAPES[name](f"Ask {REDACTED}")


@pytest.mark.parametrize("name", SHAPES)
def test_withheld_output_says_so_and_gives_nothing_away(agent, name):
    response = SHAPES[name]("the SECRET plan")
    reply = claude_code(agent, name, {}, tool_response=response)["hookSpecificOutput"]
    assert "plan" not in json.dumps(reply)
    assert "ran, but its result was withheld" in reply["additionalContext"]
    assert type(reply["updatedToolOutput"]) is type(response)


def test_withheld_output_of_a_built_in_tool_keeps_its_fields_and_tags(agent):
    output = output_for(agent, "Read", SHAPES["Read"]("SECRET"))
    assert "withheld" in output["file"]["content"]
    assert output == {"type": "text", "file": {"filePath": "", "content": output["file"]["content"], "numLines": 1}}
    assert output_for(agent, "Grep", SHAPES["Grep"]("SECRET")) == {"mode": "content", "numFiles": 1, "filenames": []}


def test_a_withheld_image_becomes_text(agent_under):
    agent = agent_under([{"tool_name_glob": "Read", "stage": "result", "verdict": "deny"}])
    output = output_for(agent, "Read", {"type": "image", "file": {"base64": "AAAA", "type": "image/png"}})
    assert output["type"] == "text"
    assert "withheld" in output["file"]["content"]


def test_a_mask_on_digits_changes_no_number_of_a_built_in_output(agent_under):
    agent = agent_under([{**rules.MASK_EMAIL, "mask": {"custom": [r"\d+"]}}])
    assert output_for(agent, "Read", SHAPES["Read"]("pin 1234")) == SHAPES["Read"]("pin [redacted:custom]")


def test_codex_gives_the_model_a_blocks_reason_in_place_of_the_output(agent):
    reply = codex(agent, "Bash", {}, tool_response=f"Ask {EMAIL}")
    assert (reply["decision"], reply["reason"]) == ("block", f"Ask {REDACTED}")
    assert reply["hookSpecificOutput"]["additionalContext"] == f"audit_id: {agent.events()[0]['id']}"
    assert "withheld" in codex(agent, "Bash", {}, tool_response="SECRET")["reason"]
    assert codex(agent, "Bash", {}, tool_response="plain") == {}


def test_a_failed_commands_output_that_needs_masking_stops_the_turn(agent):
    def after(output):
        calls = [{"tool_name": "Bash", "tool_input": {}, "tool_use_id": "toolu_1", "tool_response": output}]
        return ask(agent, "claude-code", {"hook_event_name": "PostToolBatch", "tool_calls": calls})

    assert after(f"Exit code 1\n{EMAIL}")["continue"] is False
    assert after("Exit code 1\nNo such file") == {}
