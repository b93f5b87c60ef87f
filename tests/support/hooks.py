"""Each platform's side of its hook."""

import base64
import json


def ask(agent, hook, payload, **options):
    reply = agent.post(f"/hooks/{hook}", payload, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()


def tool_event(name, arguments, **fields):
    event = "PostToolUse" if "tool_response" in fields else "PreToolUse"
    common = {"session_id": "session-1", "cwd": "/srv/app", "tool_use_id": "toolu_1"}
    return {"hook_event_name": event, "tool_name": name, "tool_input": arguments, **common, **fields}


def claude_code(agent, name, arguments, **fields):
    return ask(agent, "claude-code", tool_event(name, arguments, **fields))


def codex(agent, name, arguments, **fields):
    return ask(agent, "codex", tool_event(name, arguments, **fields))


def chat_call(name, arguments, call_id="call_1"):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def litellm(agent, input_type, **fields):
    payload = {"input_type": input_type, "request_data": {}, "texts": [], **fields}
    return ask(agent, "litellm/beta/litellm_basic_guardrail_api", payload)


def litellm_reply(agent, name, arguments, **fields):
    return litellm(agent, "response", tool_calls=[chat_call(name, arguments)], **fields)


def encoded(**message):
    return base64.b64encode(json.dumps({"jsonrpc": "2.0", "id": 7, **message}).encode()).decode()


def decoded(reply):
    """The JSON-RPC message that an AgentRun hook's reply gives the agent."""
    return json.loads(base64.b64decode(reply["response"]["body"]))


def agentrun_event(name, arguments, *, result=None, headers=None):
    body = encoded(method="tools/call", params={"name": name, "arguments": arguments})
    payload = {"event": "PRE_CALL_TOOL", "request": {"headers": headers or {}, "body": body}}
    return payload | ({"event": "POST_CALL_TOOL", "response": {"body": encoded(result=result)}} if result else {})


def agentrun_call(agent, name, arguments, *, server="tickets", **fields):
    return ask(agent, f"agentrun/{server}", agentrun_event(name, arguments, **fields))
