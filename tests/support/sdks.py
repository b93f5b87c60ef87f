"""What an agent on an official SDK makes of a reply."""

import json
from dataclasses import dataclass

import anthropic
import httpx2
import openai

_PROMPT = [{"role": "user", "content": "Go."}]


@dataclass
class Turn:
    text: str
    calls: list
    finish: str | None


def read(api, body, *, stream):
    """Raises whatever the SDK raises."""
    content_type = "text/event-stream" if stream else "application/json"
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, content=body, headers={"content-type": content_type})
    )
    options = {"http_client": httpx2.Client(transport=transport), "base_url": "http://127.0.0.1", "api_key": "none"}
    return ask(api, (anthropic.Anthropic if api == "messages" else openai.OpenAI)(**options), stream=stream)


def client_for(api, url, key):
    if api == "messages":
        return anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)


def ask(api, client, *, stream, **fields):
    return {"chat": _chat, "responses": _responses, "messages": _messages}[api](client, stream, fields)


def _chat(client, stream, fields):
    if stream:
        with client.chat.completions.stream(model="test-model", messages=_PROMPT, **fields) as events:
            for _ in events:
                pass
            completion = events.current_completion_snapshot
    else:
        completion = client.chat.completions.create(model="test-model", messages=_PROMPT, **fields)
    calls = []
    for message in (choice.message for choice in completion.choices):
        for call in message.tool_calls or []:
            is_custom = call.type == "custom"
            calls.append((call.custom.name, call.custom.input) if is_custom else _call(call.function))
        calls += [_call(message.function_call)] if message.function_call else []
    text = "".join(choice.message.content or "" for choice in completion.choices)
    return Turn(text, calls, completion.choices[-1].finish_reason)


def _responses(client, stream, fields):
    if stream:
        with client.responses.stream(model="test-model", input="Go.", **fields) as events:
            seen = list(events)
        response = seen[-1].response
        items = response.output or [event.item for event in seen if event.type == "response.output_item.done"]
    else:
        response = client.responses.create(model="test-model", input="Go.", **fields)
        items = response.output
    calls = [
        _call(item) if item.type == "function_call" else (item.name, item.input)
        for item in items
        if item.type in ("function_call", "custom_tool_call")
    ]
    parts = [part for item in items if item.type == "message" for part in item.content]
    return Turn("".join(getattr(part, "text", "") for part in parts), calls, response.status)


def _messages(client, stream, fields):
    fields = {"model": "test-model", "max_tokens": 100, "messages": _PROMPT, **fields}
    if stream:
        with client.beta.messages.stream(**fields) as events:
            message = events.get_final_message()
    else:
        message = client.beta.messages.create(**fields)
    calls = [(block.name, block.input) for block in message.content if block.type == "tool_use"]
    return Turn("".join(block.text for block in message.content if block.type == "text"), calls, message.stop_reason)


def _call(function):
    if not isinstance(function.arguments, str):
        return function.name, function.arguments or {}
    try:
        return function.name, json.loads(function.arguments or "{}")
    except ValueError:
        return function.name, function.arguments
