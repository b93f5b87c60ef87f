import gc
import json

import pytest

from tests.support.pipeline import relay, subject_of
from tests.support.replies import APIS, reply, request, tool
from tests.support.rules import rule, when

every_api = pytest.mark.parametrize("api", APIS)
NO_SHELL = [rule("shell", label="no shell")]
MARKER = {"type": "ephemeral"}


@every_api
def test_a_denied_tool_is_stripped_and_nothing_else_changes(api):
    trip = relay(api, NO_SHELL, request(api, ["read", "shell"], seed=9007199254740993))
    assert trip.sent_json == request(api, ["read"], seed=9007199254740993)
    assert trip.outcomes("inbound") == [("read", "audit"), ("shell", "deny")]


@every_api
@pytest.mark.parametrize("stream", [False, True])
def test_an_exchange_leaves_nothing_for_the_collector(api, stream):
    """The gateway collects rarely, so a cycle would keep the tools of many requests."""
    trip = (api, subject_of(NO_SHELL), request(api, ["read", "shell"]), reply(api, "", [("shell", {})], stream=stream))

    def garbage():
        relay(*trip)
        return gc.collect(0)

    # The first count includes what other tests left.
    assert 0 in [garbage() for _ in range(3)]


@every_api
def test_the_tools_that_pass_share_one_event(api):
    [(_, group)] = relay(api, [rule("read", "allow")], request(api, ["read", "write"])).events
    assert [(each.tool_name, each.verdict, each.rule_id) for each in group.tools] == [
        ("read", "allow", 1),
        ("write", "audit", None),
    ]


@every_api
@pytest.mark.parametrize(("tools", "mode"), [(["shell"], "strip"), (["shell", "read"], "reject")])
def test_a_request_that_cannot_go_on_is_blocked(api, tools, mode):
    trip = relay(api, {"rules": NO_SHELL, "on_inbound_deny": mode}, request(api, tools))
    assert trip.sent is None
    assert trip.refusal.message.startswith('tool "shell" blocked by firewall: rule "no shell"')


@pytest.mark.parametrize(
    ("api", "choice"),
    [
        ("chat", {"type": "function", "function": {"name": "shell"}}),
        ("chat", {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [tool("chat", "shell")]}}),
        ("responses", {"type": "function", "name": "shell"}),
        ("responses", {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "shell"}]}),
        ("messages", {"type": "tool", "name": "shell"}),
    ],
)
def test_forcing_a_denied_tool_is_blocked(api, choice):
    assert relay(api, NO_SHELL, request(api, ["read", "shell"], tool_choice=choice)).refusal.code == "firewall_blocked"


@pytest.mark.parametrize(("names", "left"), [(["shell", "read"], ["read"]), (["shell"], None)])
def test_an_allowed_tools_choice_is_narrowed(names, left):
    def choice(names):
        return {
            "type": "allowed_tools",
            "mode": "auto",
            "tools": [{"type": "function", "name": name} for name in names],
        }

    sent = relay("responses", NO_SHELL, request("responses", ["read", "shell"], tool_choice=choice(names))).sent_json
    assert sent["tool_choice"] == (choice(left) if left else "none")


def test_an_emptied_namespace_and_history_item_are_removed():
    namespace = {"type": "namespace", "name": "os", "tools": [tool("responses", "shell")]}
    body = request("responses", [namespace, "read"])
    body["input"] += [
        {"type": "additional_tools", "tools": [tool("responses", "shell")]},
        {"type": "configuration_update", "tools": {"add": [tool("responses", "shell")]}},
    ]
    sent = relay("responses", NO_SHELL, body).sent_json
    assert sent["tools"] == [tool("responses", "read")]
    assert sent["input"][1:] == []


@pytest.mark.parametrize(
    ("names", "carrier"), [(["a", "b", "shell"], "b"), (["a", "shell", "b"], "a"), (["shell", "a"], "a")]
)
def test_a_stripped_tools_cache_marker_moves_to_its_neighbour(names, carrier):
    tools = [tool("messages", name) | ({"cache_control": MARKER} if name == "shell" else {}) for name in names]
    sent = relay("messages", NO_SHELL, request("messages", tools)).sent_json
    assert [each["name"] for each in sent["tools"] if each.get("cache_control") == MARKER] == [carrier]


def test_no_reference_to_a_stripped_tool_is_left_in_the_history():
    body = request("messages", ["read", "shell"])
    found = [{"type": "tool_reference", "tool_name": name} for name in ("shell", "read")]
    defined = {"type": "tool_definition", "definition": tool("messages", "shell")}
    body["messages"] += [
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": found}]},
        {"role": "system", "content": [{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "shell"}}]},
        {"role": "system", "content": [{"type": "tool_addition", "tool": defined}]},
    ]
    trip = relay("messages", NO_SHELL, body)
    assert b"shell" not in trip.sent
    assert [message["role"] for message in trip.sent_json["messages"]] == ["user", "user"]


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("chat", {"web_search_options": {}}),
        ("responses", {"tools": [tool("responses", "read"), {"type": "web_search_preview_2025_03_11"}]}),
        ("messages", {"tools": [tool("messages", "read"), {"type": "web_search_20250305", "name": "web_search"}]}),
    ],
)
def test_a_hosted_tool_is_stripped_when_a_rule_might_deny_a_call_to_it(api, fields):
    policy = [rule("web_search", stage="response", args_match=when("$.query", "contains", "secret"))]
    assert relay(api, policy, request(api, ["read"]) | fields).sent_json == request(api, ["read"])


def test_hosted_mcp_tools_go_by_their_servers_label():
    server = {"type": "mcp", "server_label": "github", "allowed_tools": ["list_issues", "delete_repo"]}
    unlisted = {"type": "mcp", "server_label": "github"}
    other = {"type": "mcp", "server_label": "wiki"}
    sent = relay("responses", [rule("github.delete_*")], request("responses", [server, unlisted, other])).sent_json
    assert sent["tools"] == [{**server, "allowed_tools": ["list_issues"]}, other]


def test_a_refused_toolset_takes_its_server_with_it():
    servers = [{"type": "url", "name": "github", "url": "https://github.example/mcp"}]
    body = request("messages", ["read", {"type": "mcp_toolset", "mcp_server_name": "github"}], mcp_servers=servers)
    assert relay("messages", [rule("github.delete_*")], body).sent_json == request("messages", ["read"])


@every_api
def test_two_thousand_tools_are_the_limit(api):
    names = [f"tool_{number}" for number in range(2001)]
    assert relay(api, [], request(api, names[:-1])).refusal is None
    assert "2,000" in relay(api, [], request(api, names)).refusal.message


@every_api
@pytest.mark.parametrize("tools", ["shell", {"name": "shell"}, ["shell"], [{"name": ["shell"]}], [{}]])
def test_tools_of_the_wrong_shape_are_refused(api, tools):
    body = json.dumps(request(api) | {"tools": tools}).encode()
    assert relay(api, [], body).refusal.status == 400
    assert relay(api, {"shadow_mode": True}, body).sent == body


@pytest.mark.parametrize(("api", "mode"), [("responses", {"background": True}), ("messages", {"thread": {"id": "t"}})])
def test_a_mode_that_goes_round_the_relay_is_refused_by_name(api, mode):
    assert next(iter(mode)) in relay(api, [], request(api, **mode)).refusal.message


def test_a_key_may_repeat_only_inside_a_calls_arguments():
    history = (
        '{"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "x", "input": {"k": 1, "k": 2}}]}'
    )
    assert relay("messages", [], b'{"messages": [%s]}' % history.encode()).refusal is None
    assert "repeats a key" in relay("messages", [], b'{"tools": [], "messages": [], "tools": []}').refusal.message


@pytest.mark.parametrize(
    ("api", "search"),
    [
        ("responses", {"type": "tool_search"}),
        ("messages", {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}),
    ],
)
def test_deferred_tools_are_loaded_at_once_when_their_search_goes(api, search):
    body = request(api, [search, tool(api, "read") | {"defer_loading": True}])
    assert relay(api, [rule("tool_search*")], body).sent_json == request(api, ["read"])


def test_a_search_with_nothing_left_to_find_goes_too():
    tools = [{"type": "tool_search"}, tool("responses", "shell") | {"defer_loading": True}]
    assert relay("responses", NO_SHELL, request("responses", [*tools, "read"])).sent_json == request(
        "responses", ["read"]
    )
    assert relay("responses", NO_SHELL, request("responses", tools)).refusal.code == "firewall_blocked"


def test_a_tool_no_longer_names_stripped_code_as_its_caller():
    code = {"type": "code_execution_20250825", "name": "code_execution"}
    body = request("messages", [code, tool("messages", "read") | {"allowed_callers": [code["type"]]}])
    assert relay("messages", [rule("code_execution")], body).sent_json["tools"][0]["allowed_callers"] == ["direct"]


def test_an_earlier_listing_does_not_keep_a_stripped_server_on_offer():
    listing = {"type": "mcp_list_tools", "server_label": "github", "tools": [{"name": "list_issues"}]}
    server, policy = {"type": "mcp", "server_label": "github"}, [rule("github.delete_*")]
    assert (
        relay("responses", policy, request("responses", [server], input=[listing])).refusal.code == "firewall_blocked"
    )
    assert relay("responses", policy, request("responses", [server, "read"], input=[listing])).sent_json["input"] == []


def test_a_rule_in_shadow_for_a_dated_type_does_not_undo_the_denial_of_its_family():
    rules = [rule("web_search_preview", shadow=True), rule("web_search")]
    offering = request("responses", ["read"])
    offering["tools"].append({"type": "web_search_preview"})
    assert relay("responses", rules, offering).sent_json == request("responses", ["read"])
