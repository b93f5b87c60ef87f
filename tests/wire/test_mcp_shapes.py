"""Each result that the gateway writes or edits is valid by the official SDK's types, in both eras."""

import copy
from types import SimpleNamespace

import pytest
from mcp_types.methods import validate_server_result

from firewall.wire.mcp import messages, protocol, serving
from firewall.wire.mcp.results import Carried
from firewall.wire.tools import describe

OLD, NEW = protocol.HANDSHAKE_VERSIONS[-1], protocol.STATELESS_VERSION
both_eras = pytest.mark.parametrize("version", [OLD, NEW])
CONTENT = [
    {"type": "text", "text": "secret", "annotations": {"audience": ["user"]}},
    {"type": "image", "data": "QUJD", "mimeType": "image/png"},
    {"type": "resource_link", "uri": "file:///secret", "name": "secret", "icons": [{"src": "a", "theme": "dark"}]},
    {"type": "resource", "resource": {"uri": "file:///a", "mimeType": "text/plain", "blob": "c2VjcmV0"}},
]
SAMPLING = {
    "messages": [{"role": "user", "content": {"type": "text", "text": "secret"}}],
    "maxTokens": 5,
    "tools": [{"name": "a", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "optional"}}],
}
ASKS = {
    "a": {"method": "sampling/createMessage", "params": SAMPLING},
    "b": {"method": "elicitation/create", "params": {"mode": "url", "message": "secret", "url": "https://a.example"}},
}


def asked(version, method):
    meta = {"_meta": {protocol.VERSION_KEY: NEW, protocol.CAPABILITIES_KEY: {}}} if version == NEW else {}
    return messages.request(1, method, meta)


def check(version, method, response):
    validate_server_result(method, version, messages.read_message(response.encoded()).result)


@pytest.mark.parametrize(
    ("version", "method"),
    [
        *((OLD, "initialize"), (OLD, "ping"), (NEW, "server/discover")),
        *((era, f"{kind}/list") for era in (OLD, NEW) for kind in ("prompts", "resources", "resources/templates")),
    ],
)
def test_the_gateways_own_answers(version, method):
    check(version, method, serving.own_answer(asked(version, method)))


@both_eras
def test_a_blocked_call(version):
    check(version, "tools/call", messages.blocked(asked(version, "tools/call"), "No."))


@both_eras
def test_a_list_of_tools_from_servers_of_either_era(version):
    request = asked(version, "tools/list")
    tools = [{"name": "a"}, {"name": "b", "inputSchema": {}, "outputSchema": {"type": "array"}}]
    tools += [{"name": "c", "description": 5, "annotations": {"readOnlyHint": []}, "icons": [{}], "outputSchema": 5}]
    tools += [{"name": "d", "inputSchema": {"required": True, "properties": []}, "_meta": []}]
    check(
        version, "tools/list", serving.listing(request, "tools", [serving.renamed(t, "a__b", request) for t in tools])
    )


def test_a_well_formed_tool_changes_only_its_name():
    schema = {"type": "object", "properties": {"a": {"minimum": 1}, "b": True}, "required": ["a"]}
    tool = {"name": "a", "title": "A", "annotations": {"readOnlyHint": True, "own": 1}, "icons": [{"src": "a"}]}
    tool |= {"inputSchema": schema, "outputSchema": schema, "_meta": {"a": 1}, "own": None}
    assert serving.renamed(tool, "s__a", asked(OLD, "tools/list")) == tool | {"name": "s__a"}


@pytest.mark.parametrize("notice", ["", "Withheld."])
@pytest.mark.parametrize(
    ("version", "result"),
    [
        *((era, {"content": CONTENT, "structuredContent": ["secret"]}) for era in (OLD, NEW)),
        (NEW, {"resultType": "input_required", "inputRequests": ASKS, "requestState": "a"}),
    ],
)
def test_a_result_with_every_text_masked_or_withheld(version, result, notice):
    response = messages.message_of({"jsonrpc": "2.0", "id": "a", "result": copy.deepcopy(result)})
    carried = Carried(serving.in_era_of(asked(version, "tools/call"), response))
    ruling = SimpleNamespace(notice=notice, changed=True, texts=["[redacted]"] * len(carried.texts), structured={})
    carried.apply(ruling, "evt_1")
    assert b"secret" not in response.encoded()
    check(version, "tools/call", response)


def test_a_tools_schema_is_found_under_its_mcp_name():
    assert describe({"description": "Reads.", "inputSchema": {"type": "object"}}) == ("Reads.", {"type": "object"})
