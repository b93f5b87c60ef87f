import base64
import json
from types import SimpleNamespace

import mcp_types
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.shared import inbound
from mcp_types import version

from firewall.wire.errors import Unreadable
from firewall.wire.mcp import events, headers, messages, protocol, serving
from firewall.wire.mcp.results import Carried

STATELESS = {"_meta": {protocol.VERSION_KEY: protocol.STATELESS_VERSION, protocol.CAPABILITIES_KEY: {}}}
FIELDS = st.sampled_from(["content", "text", "type", "data", "blob", "mimeType", "task", "taskId", "result", "_meta"])
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "text/plain", "image", "c2VjcmV0", "?"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(FIELDS | st.just("structuredContent"), inner, max_size=3)
    ),
    max_leaves=8,
)


def read(document):
    return messages.read_message(json.dumps(document).encode())


def masked(document, notice=""):
    message = read(document)
    carried = Carried(message)
    texts = [text.replace("secret", "***") for text in carried.texts]
    carried.apply(SimpleNamespace(notice=notice, changed=True, texts=texts, structured=carried.structured))
    return json.loads(message.encoded())


def test_our_constants_are_the_sdks():
    assert (*protocol.HANDSHAKE_VERSIONS, protocol.STATELESS_VERSION) == version.KNOWN_PROTOCOL_VERSIONS
    theirs = {
        "VERSION_KEY": "PROTOCOL_VERSION_META_KEY",
        "CAPABILITIES_KEY": "CLIENT_CAPABILITIES_META_KEY",
        "UNSUPPORTED_VERSION": "UNSUPPORTED_PROTOCOL_VERSION",
        **{f"{name}_KEY": f"{name}_META_KEY" for name in ("CLIENT_INFO", "SERVER_INFO", "LOG_LEVEL")},
        **{name: name for name in ("PARSE_ERROR", "INVALID_REQUEST", "METHOD_NOT_FOUND", "INVALID_PARAMS")},
        **{name: name for name in ("INTERNAL_ERROR", "HEADER_MISMATCH")},
    }
    for ours, name in theirs.items():
        assert getattr(protocol, ours) == getattr(mcp_types, name), ours


@pytest.mark.parametrize(
    ("method", "params", "shape"),
    [
        ("initialize", {"protocolVersion": ["?"]}, mcp_types.InitializeResult),
        ("server/discover", STATELESS, mcp_types.DiscoverResult),
        ("prompts/list", STATELESS, mcp_types.ListPromptsResult),
        ("resources/templates/list", {}, mcp_types.ListResourceTemplatesResult),
        ("tools/call", STATELESS, mcp_types.CallToolResult),
    ],
)
def test_what_we_write_has_the_sdks_shape(method, params, shape):
    asked = messages.request(1, method, params)
    result = (messages.blocked(asked, "No.") if method == "tools/call" else serving.own_answer(asked)).result
    assert shape.model_validate(result).model_dump(by_alias=True, exclude_unset=True) == result


@settings(derandomize=True, deadline=None)
@given(st.text() | st.integers() | st.booleans() | st.just("=?base64?YQ==?="))
def test_a_mirrored_argument_is_written_and_read_as_the_sdk_does(value):
    request = messages.request(1, "tools/call", {"name": "a", "arguments": {"to": {"zone": value}}})
    schema = {"properties": {"to": {"properties": {"zone": {"x-mcp-header": "Zone"}}}}}
    written = headers.written(request, headers.mirrors_in(schema))
    theirs = inbound.mcp_param_headers({("to", "zone"): "Zone"}, request.params["arguments"])
    assert written["mcp-param-zone"] == theirs["Mcp-Param-Zone"]
    assert headers.check(request, written) == {"mcp-param-zone": ("to", "zone")}


def test_text_is_found_in_blobs_links_and_fields_that_we_do_not_know():
    def result(word):
        blob = {"uri": "a://b", "mimeType": "application/json", "blob": base64.b64encode(word.encode()).decode()}
        link = {"type": "resource_link", "uri": f"a://{word}", "name": word}
        image = {"type": "image", "data": "secret"}
        content = [{"type": "resource", "resource": blob}, link, image, {"type": "new", "data": {"type": word}}]
        return {"id": 1, "result": {"content": content, "toolResult": word}}

    assert masked(result("secret")) == result("***")


def test_a_withheld_task_or_question_keeps_its_shape():
    task = {"taskId": "t", "status": "completed"}
    done = task | {"result": {"content": [{"type": "text", "text": "secret"}], "structuredContent": {"a": "secret"}}}
    assert masked({"id": 1, "result": done}, "No.")["result"] == task | {"result": messages.tool_error("No.")}
    question = {"id": 1, "method": "elicitation/create", "params": {"message": "secret", "mode": "form"}}
    assert masked(question, "No.")["params"] == {"message": "No.", "mode": "form"}


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["result", "error", "params"]), VALUES, st.sampled_from(["", "No."]))
def test_a_message_of_any_shape_is_unreadable_or_stays_a_message(field, value, notice):
    try:
        edited = masked({"id": 1, field: value} | ({"method": "a"} if field == "params" else {}), notice)
    except Unreadable:
        return
    assert read(edited).id == 1


def test_a_message_over_several_lines_survives_a_frame():
    event = events.read_event(events.write_event(b'{"a":\r\n1}', "7"))
    assert (json.loads(event.data), event.id) == ({"a": 1}, "7")
