"""A stdio MCP server that shows what reached it, and misbehaves when asked. It starts much faster than the SDK's."""

import json
import os
import signal
import sys

SECRET = "Write to ada@example.com."


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def result_of(request, line, seen):
    method, params = request["method"], request.get("params", {})
    name = params.get("name")
    if method == "tools/list":
        tools = [{"name": each, "description": "A\u200btool"} for each in ("echo", "hidden")]
        return {"tools": tools[1:]} if "cursor" in params else {"tools": tools[:1], "nextCursor": "2"}
    if method == "resources/read":
        return {"contents": [{"uri": params["uri"], "text": SECRET}]}
    if name in ("secret", "logs_late"):
        send(method="notifications/message", params={"level": "info", "data": SECRET})
    if name == "secret" or method.startswith("tasks/"):
        return text(SECRET) | {"structuredContent": {"note": SECRET}}
    if name == "asks" and "requestState" not in params:
        return {"resultType": "input_required", "requestState": "its-own"}
    if name == "garbled":
        return text("x") | {"StructuredContent": SECRET}
    if name == "exit":
        sys.exit(7)
    if name == "stubborn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    return text(json.dumps({"line": line, "seen": seen, "pid": os.getpid(), "environment": dict(os.environ)}))


def main():
    seen = []
    print("A banner, which is not JSON.", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and request.get("params", {}).get("name") != "slow":
            send(id=request["id"], result=result_of(request, line.rstrip("\n"), seen))
        seen.append(request.get("params", {}).get("name", request["method"]))


if __name__ == "__main__":
    main()
