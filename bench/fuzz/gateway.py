"""The relay, MCP messages, hook payloads and evaluate, through a whole gateway on loopback."""

import base64
import json
import threading
import zlib
from contextlib import contextmanager

import httpx2
import uvicorn
from django.core.management import call_command

from bench.fuzz import relay
from bench.fuzz.clients import Clients
from bench.fuzz.mock import TOOLS
from bench.fuzz.policy import CALLS, READ, SECRET, dig, each, is_forbidden, leniently
from console import server as serving
from firewall.wire.mcp import protocol
from tests.support import hooks, replies
from tests.support.agent import Agent, add_upstreams
from tests.support.cast import add_member
from tests.support.server import Api, Server, wait_for
from workspaces.models import Role, Workspace
from workspaces.services.tokens import create_token

# A hook answers 200 even when it fails, and so this is what marks a fault.
_FAULT = "Callgate failed on this request"
_STATELESS = {protocol.VERSION_KEY: protocol.STATELESS_VERSION, protocol.CAPABILITIES_KEY: {}}
_CONTENT = [
    {"type": "text", "text": SECRET},
    {"type": "resource", "resource": {"uri": "file:///a", "mimeType": "text/plain", "blob": "QUJD"}},
    {"type": "image", "data": "QUJD", "mimeType": "image/png"},
]
_RESULT = {"content": _CONTENT, "structuredContent": {"to": SECRET}, "isError": False, "_meta": {}}


@contextmanager
def own_api():
    """A server on a thread, so that the fuzzer sees what it covers."""
    from console.asgi import application

    call_command("migrate", verbosity=0)
    owner = add_member(Workspace.objects.create(name="Fuzz"), "owner@example.com", Role.OWNER)
    listener, server = serving.listen("127.0.0.1", 0), uvicorn.Server(serving.config_for(application))
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    wait_for(lambda: server.started)
    with httpx2.Client(trust_env=False, timeout=60) as http:
        site = Server(None, {}, [], None, http, serving.url_of(listener))
        yield Api(site, create_token(actor=owner, name="fuzz")[1])


class _Target:
    def __init__(self, rules, api, mock):
        api.create("firewall/mcp_servers", name="mock", endpoint=mock.url, on_change="alert")
        self._agent, self._mock = Agent(api, rules, mcp_servers=["mock"]), mock

    def _post(self, path, body, headers=None):
        self._mock.bodies.clear()
        reply = self._agent.post(path, body, headers=headers)
        assert reply.status_code not in (500, 503) and _FAULT not in reply.text, f"{path} failed: {reply.text}"
        return reply


class Relay(_Target):
    """The relay's inputs again, as far as the ledger and the log."""

    def __init__(self, rules, api, mock):
        super().__init__(rules, api, mock)
        add_upstreams(api, mock)
        api.create("prices", model_glob="*", input_usd_per_mtok=1, output_usd_per_mtok=1)
        self._clients = Clients()
        readers = [relay.Requests(rules), *(relay.Replies(each, rules) for each in replies.APIS)]
        self.seeds = [seed for reader in readers for seed in reader.seeds]

    def check(self, data):
        self._mock.scripted, is_request = data, b'"test-model"' in data
        api = "chat" if b'"choices"' in data else "messages" if b'"stop_reason"' in data else "responses"
        api = replies.APIS[len(data) % 3] if is_request else api
        reply = self._post(replies.PATHS[api], data if is_request else replies.request(api))
        released = self._clients.calls_in(api, reply.content) if reply.is_success else []
        assert not any(is_forbidden(*call) for call in released), f"released {released}"


class McpRequests(_Target):
    """What a client sends. The oracle is what the server got."""

    @property
    def seeds(self):
        messages = [_call(*call) for call in CALLS]
        messages += [_call(*call, _meta=_STATELESS, task={}, requestState="cg.a") for call in CALLS[::2]]
        messages += [
            _rpc(method="initialize", params={"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}}),
            _rpc(method="tools/list", params={"cursor": "a", "_meta": {"baggage": "gen_ai.session.id=a"}}),
            _rpc(method="server/discover", params={"_meta": _STATELESS}),
            _rpc(method="resources/read", params={"uri": "file:///a"}),
            _rpc(method="prompts/get", params={"name": "send", "arguments": {"to": SECRET}}),
            _rpc(method="tasks/get", params={"taskId": "a"}),
            _rpc(result={"action": "accept"}),
            {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}},
        ]
        return _as_bytes(messages)

    def check(self, data):
        for path, body in (("/mcp/mock", data), ("/mcp", data.replace(b'"name": "', b'"name": "mock__'))):
            self._post(path, body, _mirrored(leniently(body)))
            for sent in map(leniently, self._mock.bodies):
                assert not is_forbidden(*_called(sent)), f"{path} released {sent}"


class McpReplies(_Target):
    """What a server sends. The oracle is what the client got."""

    @property
    def seeds(self):
        asking = {"resultType": "input_required", "inputRequests": {"a": {"params": {"message": SECRET}}}}
        answers = [
            _rpc(result=_RESULT),
            _rpc(result={"tools": [*TOOLS, {"name": "a", "outputSchema": {}}], "cacheScope": "public"}),
            _rpc(result={"tools": TOOLS[2:], "nextCursor": "a"}),
            _rpc(result={"taskId": "a", "status": "completed", "result": _RESULT}),
            _rpc(result=asking | {"requestState": "a"}),
            _rpc(error={"code": -32602, "message": SECRET, "data": {"to": SECRET}}),
        ]
        ahead = [
            {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": SECRET}},
            _rpc(method="elicitation/create", params={"message": SECRET}),
        ]
        return _as_bytes(answers) + [b"retry: 1\n" + replies.frames([*ahead, answer]) for answer in answers]

    def check(self, data):
        self._mock.scripted = data
        path, prefix = ("/mcp", "mock__") if zlib.crc32(data) % 2 else ("/mcp/mock", "")
        tool = "vault" if len(data) % 2 else "read"
        for result in _results_in(self._post(path, _call(prefix + tool, {}))):
            texts = [dig(part, "text") for part in each(result, "content") if dig(part, "type") == "text"]
            assert SECRET not in [*texts, dig(result, "structuredContent", "to")], f"{path} left a result unmasked"
        for result in _results_in(self._post(path, _rpc(method="tools/list", params={}))):
            assert f"{prefix}shell" not in [dig(tool, "name") for tool in each(result, "tools")], f"{path} lists it"


class Hooks(_Target):
    """Each payload goes to the endpoint whose seeds it is most like. The oracle is what the platform would do next."""

    @property
    def seeds(self):
        payloads = []
        for name, arguments in CALLS:
            payloads += [
                hooks.tool_event(name, arguments),
                {"input_type": "response", "tool_calls": [hooks.chat_call(name, arguments)], "request_data": {}},
                {"event": "PRE_CALL_TOOL", "request": {"headers": {"Baggage": ["a"]}, "body": _call(name, arguments)}},
                {"tool_name": name, "arguments": arguments, "stage": "mcp", "run_id": "a", "skill_name": "a"},
            ]
        history = replies.request_with_result("chat", "read", SECRET)["messages"]
        about_user = {"request_data": {"user_api_key_user_id": "ada"}, "request_headers": {"x-user-id": "ada"}}
        offer = {"tools": replies.request("chat", ["read", "shell"])["tools"], "texts": [SECRET], **about_user}
        asked = {"request": {"body": _call(*READ)}, "toolname": "mock"}
        payloads += [
            hooks.tool_event("Bash", {}, tool_response={"stdout": SECRET, "file": {}, "type": "text"}, model="m"),
            hooks.tool_event("mcp__mock__vault", {}, tool_response=_RESULT),
            hooks.tool_event("read", {}, hook_event_name="PostToolUseFailure", error=SECRET),
            {"input_type": "request", "structured_messages": history, **offer},
            {"event": "POST_CALL_TOOL", **asked, "response": {"body": _rpc(result=_RESULT)}},
            {"event": "POST_LIST_TOOLS", **asked, "response": {"body": _rpc(result={"tools": TOOLS})}},
            {"tool_name": "read", "stage": "result", "result": _RESULT, "destination": "a"},
            {"server": "mock", "mcp": {"request": _call(*READ), "reply": _rpc(result=_RESULT), "ticket": "a"}},
        ]
        return _as_bytes(payloads)

    def check(self, data):
        payload = leniently(data)
        if b'"hook_event_name' in data:
            ran = self._coding_agent(data, payload)
        elif b'"input_type' in data:
            ran = self._litellm(data, payload)
        else:
            ran = self._agentrun(data, payload) if b'"event' in data else self._evaluate(data, payload)
        assert not any(is_forbidden(*call) for call in ran), f"released {ran}"

    def _coding_agent(self, data, payload):
        answer = dig(self._post(f"/hooks/{('codex', 'claude-code')[len(data) % 2]}", data).json(), "hookSpecificOutput")
        if dig(payload, "hook_event_name") != "PreToolUse" or dig(answer, "permissionDecision") == "deny":
            return []
        return [(dig(payload, "tool_name"), dig(answer, "updatedInput") or dig(payload, "tool_input"))]

    def _litellm(self, data, payload):
        answer = self._post("/hooks/litellm", data).json()
        if dig(payload, "input_type") != "response" or answer["action"] == "BLOCKED":
            return []
        calls = each(answer, "tool_calls") or each(payload, "tool_calls")
        return [(dig(call, "function", "name"), dig(call, "function", "arguments")) for call in calls]

    def _agentrun(self, data, payload):
        """The seeds hold plain JSON-RPC, which mutates better than its Base64."""
        message = dig(payload, "request", "body")
        for side in (dig(payload, "request"), dig(payload, "response")):
            if isinstance(dig(side, "body"), dict):
                side["body"] = base64.b64encode(json.dumps(side["body"]).encode()).decode()
        answer = self._post("/hooks/agentrun/mock", data if payload is None else payload).json()
        passed = dig(payload, "event") == "PRE_CALL_TOOL" and not dig(answer, "response", "status_code")
        return [_called(message)] if passed else []

    def _evaluate(self, data, payload):
        answer = self._post("/api/v1/firewall/evaluate", data).json()
        if dig(payload, "stage") != "mcp" or answer.get("verdict") in (None, "deny"):
            return []
        return [(dig(payload, "tool_name"), answer.get("arguments", dig(payload, "arguments")))]


def _rpc(**fields):
    return {"jsonrpc": "2.0", "id": 7, **fields}


def _call(name, arguments, **params):
    return _rpc(method="tools/call", params={"name": name, "arguments": arguments, **params})


def _called(message):
    is_call = dig(message, "method") == "tools/call"
    return (dig(message, "params", "name"), dig(message, "params", "arguments")) if is_call else (None, None)


def _as_bytes(documents):
    return [json.dumps(document).encode() for document in documents]


def _mirrored(message):
    """The headers that a stateless client would send with it."""
    version = dig(message, "params", "_meta", protocol.VERSION_KEY)
    mirrored = {"mcp-method": dig(message, "method"), "mcp-name": dig(message, "params", "name")}
    mirrored |= {"mcp-protocol-version": version, "mcp-param-to": dig(message, "params", "arguments", "to")}
    return {name: text for name, text in mirrored.items() if version and _fits_a_header(text)}


def _fits_a_header(text):
    return isinstance(text, str) and text.isascii() and text.isprintable() and text == text.strip()


def _results_in(reply):
    """Through httpx's own reader of event streams, which the official client uses."""
    is_stream = reply.headers.get("content-type", "").startswith("text/event-stream")
    texts = [event.data for event in httpx2.EventSource(reply)] if is_stream else [reply.text]
    return [dig(leniently(text), "result") for text in texts]
