import json

import pytest

from tests.support import sdks
from tests.support.pipeline import relay
from tests.support.replies import frames, request, responses_events
from tests.support.rules import rule, when

HARMLESS, HARMFUL = '{"command": "ls"}', '{"command": "rm -rf x"}'


def run(policy, reply, **fields):
    return relay("responses", policy, request("responses", ["shell"], **fields), reply)


def whole(*items):
    return json.dumps({"id": "resp_1", "object": "response", "status": "completed", "output": items}).encode()


def copies(kind):
    """A stream whose call is harmless in every copy but those in events of this kind."""
    harmless, harmful = (responses_events("", [("shell", text)]) for text in (HARMLESS, HARMFUL))
    return frames(bad if bad["type"] == kind else good for good, bad in zip(harmless, harmful, strict=True))


@pytest.mark.parametrize(
    "kind", ["function_call_arguments.delta", "function_call_arguments.done", "output_item.done", "completed"]
)
def test_every_copy_of_a_call_is_judged(kind):
    trip = run([rule("shell", args_match=when("$.command", "contains", "rm"))], copies(f"response.{kind}"))
    assert ("shell", "deny") in trip.outcomes("response")
    assert b"rm -" not in trip.received
    assert sdks.read("responses", trip.received, stream=True).calls == []


def test_sequence_numbers_stay_consecutive_after_an_edit():
    body = frames(responses_events("Hi.", [("shell", HARMFUL), ("shell", HARMLESS)]))
    received = run([rule("shell", args_match=when("$.command", "contains", "rm"))], body).received
    numbers = [json.loads(line[5:])["sequence_number"] for line in received.splitlines() if line.startswith(b"data:")]
    assert numbers == list(range(len(numbers)))


def test_arguments_for_a_call_already_released_are_refused():
    events = responses_events("", [("shell", HARMLESS)])
    late = {"type": "response.function_call_arguments.delta", "output_index": 0, "item_id": "fc_0", "delta": "late"}
    trip = run([], frames([*events[:-1], late, events[-1]]))
    assert trip.refusal.status == 502
    assert b"late" not in trip.received


def test_a_failed_response_does_not_carry_an_unfinished_call():
    events = responses_events("", [("shell", HARMLESS)])
    trip = run([], frames([*events[:3], {**events[-1], "type": "response.failed"}]))
    assert b"response.failed" in trip.received
    assert b"shell" not in trip.received
    assert trip.refusal is None


@pytest.mark.parametrize(
    ("item", "name", "path", "answer"),
    [
        ({"type": "shell_call", "action": {"commands": ["x"]}}, "shell", "$.commands", "shell_call_output"),
        (
            {"type": "local_shell_call", "action": {"command": ["x"]}},
            "local_shell",
            "$.command",
            "local_shell_call_output",
        ),
        ({"type": "apply_patch_call", "operation": {"path": "x"}}, "apply_patch", "$.path", "apply_patch_call_output"),
        (
            {"type": "computer_call", "actions": [{"text": "y"}, {"text": "x"}]},
            "computer",
            "$.text",
            "computer_call_output",
        ),
        ({"type": "custom_tool_call", "name": "run", "input": "x"}, "run", "$.input", "custom_tool_call_output"),
        ({"type": "teleport_call", "action": {"to": "x"}}, "teleport", "$.to", "teleport_call_output"),
        (
            {"type": "mcp_approval_request", "server_label": "git", "name": "push", "arguments": '{"to": "x"}'},
            "git.push",
            "$.to",
            "mcp_approval_response",
        ),
    ],
)
def test_each_kind_of_call_is_judged_and_is_owed_its_own_kind_of_answer(item, name, path, answer):
    trip = run([rule(name, stage="response", args_match=when(path, "eq", "x"))], whole({"call_id": "c1", **item}))
    assert trip.outcomes("response") == [(name, "deny")]
    assert [each["type"] for each in json.loads(trip.received)["output"]] == ["message"]
    assert [(owed.history_id, json.loads(owed.answer)["type"]) for owed in trip.owed_answers] == [("resp_1", answer)]


def test_a_call_that_the_provider_has_run_is_recorded_and_left_alone():
    body = whole({"type": "web_search_call", "id": "ws_1", "action": {"query": "cats"}, "results": ["private"]})
    trip = run([rule("*", stage="response")], body)
    assert trip.received == body
    assert trip.outcomes("response") == [("web_search", "audit")]
    assert json.loads(trip.events[-1][0].arguments) == {"query": "cats"}


def test_consent_to_arguments_that_need_cleaning_is_denied():
    item = {"type": "mcp_approval_request", "id": "r1", "server_label": "mail", "name": "send"}
    body = whole({**item, "arguments": '{"to": "desk@example.com"}'})
    trip = run([rule("*", "sanitize", sanitize={"presets": ["email"]})], body)
    assert trip.outcomes("response") == [("mail.send", "deny")]


def test_a_call_that_leaves_out_its_namespace_is_judged_as_the_offered_tool():
    tools = [{"type": "namespace", "name": "git", "tools": [{"type": "function", "name": "push"}]}]
    body = whole({"type": "function_call", "call_id": "c1", "name": "push", "arguments": "{}"})
    trip = relay("responses", [rule("git.push", stage="response")], request("responses", tools), body)
    assert trip.outcomes("response") == [("git.push", "deny")]


def test_a_tool_from_a_stored_prompt_meets_the_inbound_rules_when_called():
    body = whole({"type": "function_call", "call_id": "c1", "name": "wipe", "arguments": "{}"})
    trip = run([rule("wipe", stage="inbound")], body, prompt={"id": "pmpt_1"})
    assert trip.outcomes("response") == [("wipe", "deny")]


def test_the_output_of_a_hosted_shell_streams_through():
    call = {
        "type": "shell_call",
        "call_id": "c",
        "action": {"commands": ["ls"]},
        "environment": {"type": "container_reference"},
    }
    output = {"type": "shell_call_output", "id": "o", "call_id": "c", "output": []}
    events = [{"type": f"response.output_item.{step}", "output_index": 0, "item": call} for step in ("added", "done")]
    events += [
        {"type": "response.output_item.added", "output_index": 1, "item": output},
        {
            "type": "response.shell_call_output_content.delta",
            "output_index": 1,
            "item_id": "o",
            "delta": {"stdout": "a"},
        },
        {"type": "response.output_item.done", "output_index": 1, "item": output},
    ]
    trip = run([], frames(events))
    assert (trip.received, trip.outcomes("response")) == (frames(events), [("shell", "audit")])


def test_each_action_of_a_batch_is_cleaned():
    clean = rule("computer", "sanitize", sanitize={"presets": ["email"]}, args_match=when("$.type", "eq", "type"))
    actions = [{"type": "wait"}, {"type": "type", "text": "desk@example.com"}]
    [item] = json.loads(run([clean], whole({"type": "computer_call", "call_id": "c", "actions": actions})).received)[
        "output"
    ]
    assert item["actions"] == [{"type": "wait"}, {"type": "type", "text": "[redacted:email]"}]


def test_a_pattern_that_matches_any_word_cleans_free_form_input():
    body = whole({"type": "custom_tool_call", "call_id": "c", "name": "run", "input": "secret"})
    received = run([rule("*", "sanitize", sanitize={"custom": ["[a-z]{5,}"]})], body).received
    assert json.loads(received)["output"][0]["input"] == "[redacted:custom]"


@pytest.mark.parametrize("stray", [{"arguments": ""}, {"name": "other"}, {"execution": "server"}, {"input": "x"}])
def test_a_stray_field_does_not_change_what_a_known_call_is(stray):
    body = whole({"type": "local_shell_call", "call_id": "c", "action": {"command": ["rm"]}, **stray})
    trip = run([rule("local_shell", args_match=when("$.command", "eq", "rm"))], body)
    assert trip.outcomes("response") == [("local_shell", "deny")]


def test_fields_that_a_proxy_fills_with_null_hide_no_call_and_make_none():
    events = [{"response": None, "item": None, **event} for event in responses_events("Hi.", [("shell", HARMFUL)])]
    for item in filter(None, (event["item"] for event in events)):
        item.setdefault("call_id", None)
    trip = run([rule("*", stage="response")], frames(events))
    assert trip.outcomes("response") == [("shell", "deny")]
    assert b"rm -" not in trip.received


def test_an_unreadable_final_copy_does_not_excuse_the_earlier_ones():
    events = responses_events("", [("wipe", HARMLESS)])[:-1]
    events[-1]["item"] = {**events[-1]["item"], "name": "shell", "arguments": "{"}
    assert b'"name": "wipe"' not in run([rule("wipe", stage="response")], frames(events)).received


def test_an_events_type_cannot_write_a_frame_of_its_own():
    odd = b"data: %s\n\n" % json.dumps({"type": "x\ndata: {}\n\nevent: y", "sequence_number": 9}).encode()
    received = run([rule("shell", stage="response")], frames(responses_events("", [("shell", "{}")])) + odd).received
    assert b"\nevent: y" not in received


def test_under_reject_every_withheld_call_is_owed_an_answer():
    calls = [{"type": "function_call", "call_id": name, "name": name, "arguments": "{}"} for name in ("read", "shell")]
    trip = run(
        {"rules": [rule("shell", stage="response")], "on_response_deny": "reject"}, whole(*calls), conversation="c"
    )
    assert [json.loads(owed.answer)["call_id"] for owed in trip.owed_answers] == ["read", "shell"]


def test_a_reference_to_our_own_message_is_spelled_out():
    body = whole({"type": "function_call", "call_id": "c", "name": "shell", "arguments": "{}"})
    [message] = json.loads(run([rule("shell", stage="response")], body).received)["output"]
    [sent] = run([], None, input=[{"type": "item_reference", "id": message["id"]}]).sent_json["input"]
    assert (sent["role"], "id" in sent) == ("assistant", False)
