"""The relay's readers, with no sockets: requests, whole replies and streams of the three model APIs."""

import json
import zlib
from itertools import pairwise, zip_longest
from random import Random

from bench.fuzz.clients import Clients
from bench.fuzz.policy import (
    CALLS,
    NAME_PIECES,
    NO_ARGUMENTS,
    READ,
    SECRET,
    SEND,
    SHELL,
    WRITE,
    dig,
    each,
    is_forbidden,
    leniently,
)
from tests.support import replies
from tests.support.pipeline import relay, subject_of

_USAGE = {"input_tokens": 9, "output_tokens": 3, "iterations": [{"type": "compaction", "input_tokens": 2}]}
_OTHER_ITEMS = [
    {"type": "custom_tool_call", "id": "ct_1", "call_id": "call_7", "name": "send", "namespace": "a", "input": SECRET},
    {"type": "shell_call", "id": "sh_1", "call_id": "call_8", "action": {"commands": ["ls"]}, "environment": None},
    {"type": "computer_call", "id": "cu_1", "call_id": "call_9", "actions": [{"type": "click"}]},
    {"type": "mcp_approval_request", "id": "mr_1", "server_label": "files", "name": "send", "arguments": "{}"},
    {"type": "web_search_call", "id": "ws_1", "status": "incomplete", "execution": "server", "action": {"query": "a"}},
]
_OTHER_TOOLS = {
    "chat": [{"type": "custom", "custom": {"name": "patch"}}],
    "responses": [
        {"type": "namespace", "name": "files", "tools": [replies.tool("responses", "shell")]},
        {"type": "mcp", "server_label": "files", "allowed_tools": ["read", "shell"], "defer_loading": True},
        {"type": "shell", "environment": {"type": "container_auto"}, "allowed_callers": ["programmatic"]},
        {"type": "tool_search"},
    ],
    "messages": [
        {"type": "bash_20250124", "name": "shell", "cache_control": {"type": "ephemeral"}, "defer_loading": True},
        {"type": "mcp_toolset", "mcp_server_name": "files", "default_config": {"enabled": False}, "configs": {}},
        {"type": "mcp_toolset", "mcp_server_name": "notes", "tools": [{"name": "shell"}, {"name": "read"}]},
    ],
}


class Replies:
    def __init__(self, api, rules):
        self._api, self._clients = api, Clients()
        self._enforcing, self._shadow = subject_of(rules), subject_of({"rules": rules, "shadow_mode": True})
        self._request = json.dumps(replies.request(api, ["read", "write", "send"])).encode()
        turns = [("Hi.", CALLS[:3]), ("", CALLS[3:]), ("", [NO_ARGUMENTS, READ]), ("Hi.", NAME_PIECES), ("", [WRITE])]
        self.seeds = [replies.reply(api, *turn, stream=stream) for turn in turns for stream in (False, True)]
        self.seeds += map(replies.frames, _rarer_streams(api))

    def check(self, data):
        whole = relay(self._api, self._enforcing, self._request, data)
        released = self._clients.calls_in(self._api, whole.received) if whole.received else []
        assert not [call for call in released if is_forbidden(*call)], f"released {released}"
        random = Random(zlib.crc32(data))
        cuts = sorted(random.choices(range(len(data) + 1), k=6))
        pieces = [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]
        if random.random() < 0.5:
            assert relay(self._api, self._shadow, self._request, pieces).received == data, "shadow mode changed it"
        else:
            assert relay(self._api, self._enforcing, self._request, pieces).received == whole.received, "cuts matter"


class Requests:
    def __init__(self, rules):
        self._policy = subject_of(rules)
        self.seeds = [json.dumps(body).encode() for api in replies.APIS for body in _requests(api)]

    def check(self, data):
        for api in replies.APIS:
            sent = leniently(relay(api, self._policy, data).sent or "{}")
            for tool in each(sent, "tools"):
                name = dig(tool, "function", "name") if api == "chat" else dig(tool, "name")
                assert name != "shell" or dig(tool, "type") not in (None, "function"), f"{api} offers a denied tool"
            assert SECRET not in _results(api, sent), f"{api} carries a result unmasked"


def _results(api, request):
    if api == "responses":
        return [dig(item, "output") for item in each(request, "input") if dig(item, "type") == "function_call_output"]
    messages = each(request, "messages")
    if api == "chat":
        return [dig(message, "content") for message in messages if dig(message, "role") == "tool"]
    blocks = [block for message in messages for block in each(message, "content")]
    return [dig(block, "content") for block in blocks if dig(block, "type") == "tool_result"]


def _requests(api):
    tools = replies.request(api, ["read", "shell", *_OTHER_TOOLS[api]])["tools"]
    choices = [{"type": "tool", "name": "read"}, {"type": "allowed_tools", "mode": "auto", "tools": tools[:2]}]
    parts = [{"type": "text", "text": SECRET}, {"type": "tool_reference", "tool_name": "shell"}]
    for name, content, choice in (("read", SECRET, choices[0]), ("vault", parts, choices[1])):
        yield replies.request_with_result(api, name, content) | {"tools": tools, "tool_choice": choice}
    if api == "responses":
        update = {"type": "configuration_update", "tools": {"add": tools, "remove": [{"reference": tools[1]}]}}
        listing = {"type": "mcp_list_tools", "server_label": "files", "tools": [{"name": "shell"}]}
        history = [{"type": "additional_tools", "tools": tools}, update, listing, *_OTHER_ITEMS]
        yield replies.request(api, input=history, previous_response_id="resp_1", multi_agent={"enabled": True})
    elif api == "messages":
        addition = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tools[1]}}
        history = [{"role": "system", "content": [addition, {"type": "compaction", "tool_changes": [addition]}]}]
        yield replies.request(api, ["read"], messages=history, mcp_servers=[{"name": "files"}])


def _rarer_streams(api):
    def events(*calls):
        written = {"chat": replies.chat_events, "responses": replies.responses_events}.get(api, replies.messages_events)
        return written("", [(name, json.dumps(arguments) if arguments else "") for name, arguments in calls])

    if api == "chat":
        for first, second in (NAME_PIECES, (NO_ARGUMENTS, READ), (WRITE, SHELL)):
            other = [{**chunk, "choices": [chunk["choices"][0] | {"index": 1}]} for chunk in events(second)[:-1]]
            yield [*(chunk for pair in zip_longest(events(first)[:-1], other) for chunk in pair), "[DONE]"]
        yield events(READ, *NAME_PIECES)
        legacy = replies.chunk({"function_call": {"name": "send", "arguments": json.dumps(SEND[1])}}, "length")
        custom = {"index": 0, "id": "call_7", "type": "custom", "custom": {"name": "send", "input": SECRET}}
        yield [legacy | {"usage": _USAGE}, replies.chunk({"tool_calls": [custom]}), {"error": {"message": "No."}}]
    elif api == "responses":
        *stream, summary = events(WRITE)
        for index, item in enumerate(_OTHER_ITEMS, 1):
            stream += [
                {"type": f"response.output_item.{step}", "output_index": index, "item": item}
                for step in ("added", "done")
            ]
        stream.insert(-7, {"type": "response.shell_call_command.delta", "output_index": 2, "delta": "ls"})
        whole = {"output": [*summary["response"]["output"], *_OTHER_ITEMS], "usage": _USAGE}
        yield [*stream, {"type": "response.incomplete", "response": summary["response"] | whole}]
        yield [*events(READ)[:3], {"type": "response.failed", "response": summary["response"]}]
    else:
        stream = replies.messages_events("Hi.", [("write", ""), ("read", json.dumps(READ[1]))])
        yield [*stream[:5], stream[8], *stream[5:7], *stream[9:11], stream[7], *stream[11:]]
        stream = events(SHELL, NO_ARGUMENTS, READ)
        stream[4]["incomplete"], stream[-2]["usage"] = True, _USAGE
        fallback = {"type": "fallback", "to": {"model": "other"}}
        stream[5:5] = [stream[1] | {"content_block": fallback}, {"type": "content_block_stop", "index": 0}]
        yield stream
        yield [*events(SEND)[:5], {"type": "ping"}, {"type": "error", "error": {"type": "overloaded_error"}}]
