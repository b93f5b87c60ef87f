"""Every call that an agent on an official SDK could take from a reply, however malformed the rest of it is."""

import warnings
from contextlib import suppress

import anthropic
import httpx2
import openai

from bench.fuzz.policy import dig, each

_ASKED = {"model": "m", "messages": [{"role": "user", "content": "Go."}]}


class Clients:
    def __init__(self):
        self._reply = None
        http = httpx2.Client(transport=httpx2.MockTransport(lambda _: self._reply))
        options = {"http_client": http, "base_url": "http://127.0.0.1", "api_key": "none", "max_retries": 0}
        self._openai, self._anthropic = openai.OpenAI(**options), anthropic.Anthropic(**options)

    def calls_in(self, api, body):
        """As (name, arguments). What the SDK gave before it raised counts too."""
        stream, calls = not body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"), []
        kind = "text/event-stream" if stream else "application/json"
        self._reply = httpx2.Response(200, content=body, headers={"content-type": kind})
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            for call in {"chat": self._chat, "responses": self._responses, "messages": self._messages}[api](stream):
                calls.append(call)
        return calls

    def _chat(self, stream):
        if stream:
            with self._openai.chat.completions.stream(**_ASKED) as events:
                completion = events.until_done().current_completion_snapshot
        else:
            completion = self._openai.chat.completions.create(**_ASKED)
        for choice in each(completion, "choices"):
            functions = [dig(call, "function") for call in each(choice, "message", "tool_calls")]
            for function in [*functions, dig(choice, "message", "function_call")]:
                yield dig(function, "name"), dig(function, "arguments")

    def _responses(self, stream):
        """Codex acts on each finished item, and the Agents SDK on the summary."""
        answer = self._openai.responses.create(model="m", input="Go.", stream=stream)
        for event in answer if stream else [{"type": "response.completed", "response": answer}]:
            is_done = dig(event, "type") == "response.output_item.done"
            for item in [dig(event, "item")] if is_done else each(event, "response", "output"):
                if dig(item, "type") == "function_call":
                    yield dig(item, "name"), dig(item, "arguments")
                elif dig(item, "type") == "custom_tool_call":
                    yield dig(item, "name"), {"input": dig(item, "input")}

    def _messages(self, stream):
        if stream:
            with self._anthropic.beta.messages.stream(max_tokens=1, **_ASKED) as events:
                for event in events:
                    if event.type == "content_block_stop":
                        yield from _tool_uses([event.content_block])
                message = events.get_final_message()
        else:
            message = self._anthropic.beta.messages.create(max_tokens=1, **_ASKED)
        yield from _tool_uses(each(message, "content"))


def _tool_uses(blocks):
    return [(dig(block, "name"), dig(block, "input")) for block in blocks if dig(block, "type") == "tool_use"]
