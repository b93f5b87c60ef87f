"""The rarer shapes in the providers' SDK types: each is read, and what we write in its place is one of them too."""

import json

import pytest
from openai.types.beta import BetaResponseInputItem
from pydantic import TypeAdapter

from tests.support import sdks
from tests.support.pipeline import relay
from tests.support.replies import chunk, frames, messages_events, reply, request, request_with_result, tool
from tests.support.rules import rule

ITEM = TypeAdapter(BetaResponseInputItem)
NO_SHELL = [rule("*.shell")]
MASK = [rule("*", "mask", stage="result", mask={"presets": ["email"]})]
WITHHOLD = [rule("*", stage="result")]
SECRET = "desk@example.com"
MCP_CALL = {"type": "mcp_call", "id": "mcp_1", "server_label": "crm", "name": "find", "arguments": "{}"}
RESULTS = [
    {"type": "program_output", "id": "p_1", "call_id": "a", "status": "completed", "result": SECRET},
    MCP_CALL | {"error": {"type": "mcp_protocol_error", "code": 1, "message": SECRET}},
    MCP_CALL | {"error": {"type": "mcp_tool_execution_error", "content": [{"type": "text", "text": SECRET}]}},
    {
        "type": "multi_agent_call_output",
        "action": "wait_agent",
        "call_id": "a",
        "output": [{"type": "output_text", "text": SECRET}],
    },
]


def function(name, **fields):
    return {"type": "function", "name": name, **fields}


def update(**changes):
    return {"type": "configuration_update", "tools": changes}


@pytest.mark.parametrize("policy", [MASK, WITHHOLD])
@pytest.mark.parametrize("item", RESULTS)
def test_a_result_in_any_item_is_judged_and_the_item_stays_valid(item, policy):
    ITEM.validate_python(item)
    [sent] = relay("responses", policy, request("responses", input=[item])).sent_json["input"]
    assert SECRET not in json.dumps(sent)
    ITEM.validate_python(sent)


@pytest.mark.parametrize(("api", "kind"), [("chat", "text"), ("responses", "input_text")])
def test_a_withheld_result_keeps_its_cache_breakpoint(api, kind):
    part = {"type": kind, "text": SECRET, "prompt_cache_breakpoint": {"mode": "explicit"}}
    sent = relay(api, {"rules": WITHHOLD, "public_message": "No."}, request_with_result(api, "read", [part])).sent_json
    assert sent == request_with_result(api, "read", [part | {"text": "The call ran, but its result was withheld. No."}])


def test_audio_and_video_in_a_result_are_not_taken_for_text():
    audio = [{"type": "input_audio", "audio_url": "data:audio/wav;base64,AAAA"}]
    body = request_with_result("responses", "record", audio)
    frame = {"image_url": "data:image/png;base64,AAAA", "timestamp_seconds": 0}
    body["input"].append({"type": "video_read_call_output", "call_id": "b", "output": {"frames": [frame]}})
    assert relay("responses", [rule("*", "mask", stage="result", mask={"custom": ["AAAA"]})], body).sent_json == body


@pytest.mark.parametrize(
    "kind",
    ["function", "custom_tool", "shell", "local_shell", "apply_patch", "computer", "video_read", "video_metadata"],
)
def test_the_answer_to_a_removed_call_is_a_valid_item(kind):
    call = {"type": f"{kind}_call", "call_id": "a", "name": "shell", "execution": "client"}
    whole = json.loads(reply("responses")) | {"output": [call]}
    trip = relay("responses", [rule("*")], request("responses"), json.dumps(whole).encode())
    assert ITEM.validate_json(trip.owed_answers[0].answer).type == f"{kind}_call_output"


def test_a_tool_may_be_switched_on_and_off_by_reference():
    history = [update(remove=[function("read")]), update(add=[{"reference": function("read")}])]
    body = request("responses", ["read"], input=history)
    assert relay("responses", NO_SHELL, body).sent == json.dumps(body).encode()


def test_no_update_refers_to_a_stripped_tool_or_is_left_empty():
    namespace = {"type": "namespace", "name": "box", "tools": [tool("responses", "shell")]}
    gone = [function("shell"), function("shell", namespace="box"), {"type": "namespace", "name": "box"}]
    history = [
        update(remove=[*gone, function("read")]),
        update(add=[{"reference": each} for each in gone]),
        update(add=[tool("responses", "shell")]) | {"reasoning": {"effort": "low"}},
        update(replace=[{"reference": gone[0]}]),
    ]
    sent = relay("responses", NO_SHELL, request("responses", ["read", "shell", namespace], input=history)).sent_json
    assert sent["input"] == [
        update(remove=[function("read")]),
        {"type": "configuration_update", "reasoning": {"effort": "low"}},
        update(replace=[]),
    ]


def test_a_pinned_toolset_loses_only_its_denied_tools():
    def body(*names):
        pinned = {"tools": [tool("messages", name) for name in names], "configs": {name: {} for name in names}}
        toolset = {"type": "mcp_toolset", "mcp_server_name": "box", **pinned}
        return request("messages", [toolset], mcp_servers=[{"name": "box"}])

    assert relay("messages", NO_SHELL, body("read", "shell")).sent_json == body("read")


def with_fallback(*calls):
    """The first call is left incomplete, and another model makes the rest."""
    events = messages_events("", calls)
    events[4]["incomplete"] = True
    fallback = {"type": "fallback", "from": {"model": "m"}, "to": {"model": "other"}}
    events[5:5] = [events[1] | {"content_block": fallback}, {"type": "content_block_stop", "index": 0}]
    return frames(events)


@pytest.mark.parametrize("abandoned", ["read", "shell"])
def test_a_fallback_model_goes_on_from_an_incomplete_call(abandoned):
    stream = with_fallback((abandoned, '{"path": "wip'), ("shell", '{"a": 1}'), ("read", '{"path": "b"}'))
    trip = relay("messages", NO_SHELL, request("messages"), stream)
    turn = sdks.read("messages", trip.received, stream=True)
    assert (trip.refusal, turn.calls) == (None, [("read", {"path": "b"})])
    assert turn.text.count("blocked by firewall") == 1
    assert (b"wip" in trip.received) == (abandoned == "read")


def test_a_fallback_cannot_hand_arguments_to_the_call_before():
    stream = with_fallback(("read", "{"), ("write", ""), ("read", '{"path": "/etc"}'))
    trip = relay("messages", NO_SHELL, request("messages"), stream)
    assert trip.refusal.code == "upstream_unreadable"
    assert b"/etc" not in trip.received


def fragment(index, name, arguments="", *, choice=0):
    entry = {"index": index, "id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
    return chunk({"tool_calls": [entry]}, index=choice)


@pytest.mark.parametrize(
    "fragments",
    [
        [fragment(0, "sh", "{a"), fragment(0, "ell")],
        [fragment(0, "read", "{}"), fragment(1, "sh"), fragment(-1, "ell", "{}")],
        [fragment(0, "sh"), fragment(1, "read", "{}"), fragment(-2, "ell", "{}")],
        [fragment(0, "sh"), fragment(0, "ell", "{}", choice=-1)],
    ],
)
def test_no_index_makes_the_sdk_join_two_names_into_a_denied_one(fragments):
    stream = frames([chunk({"role": "assistant"}), *fragments, chunk({}, "tool_calls"), "[DONE]"])
    assert "shell" in dict(sdks.read("chat", stream, stream=True).calls)
    received = relay("chat", NO_SHELL, request("chat"), stream).received
    assert "shell" not in dict(sdks.read("chat", received, stream=True).calls)


@pytest.mark.parametrize("left_out", ["unnamed", "incomplete"])
def test_a_block_that_the_sdk_leaves_out_cannot_move_arguments_to_another_call(left_out):
    events = messages_events("Hi.", [("read", '{"path": "/etc"}'), ("write", "")])
    opening, text, _, text_stop, read, first, second, read_stop, write, _, _, write_stop, *end = events
    if left_out == "unnamed":
        start = frames([opening]) + frames([text]).partition(b"\n")[2] + frames([read, write])
    else:
        start = frames([opening, text, read, write, text_stop | {"incomplete": True}])
    assert ("write", {"path": "/etc"}) in sdks.read(
        "messages", start + frames([first, second, *end]), stream=True
    ).calls
    trip = relay(
        "messages", NO_SHELL, request("messages"), start + frames([first, second, read_stop, write_stop, *end])
    )
    assert trip.refusal.code == "upstream_unreadable"
    assert b"/etc" not in trip.received
