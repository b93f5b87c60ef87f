from typing import Any

from console.api.shapes import policies as shapes
from firewall.engine.schema import AskedCall
from firewall.gateway import routes
from firewall.models.approvals import Status


def add_evaluate(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The gateway answers this route without Django, so no view describes it."""
    call = shapes.described(AskedCall, run_id=shapes.TEXT)
    del call["properties"]["caller"]
    rpc = {"type": "object", "nullable": True, "description": "A JSON-RPC message."}
    mcp = {"type": "object", "properties": {"request": rpc, "reply": rpc, "ticket": shapes.TEXT}}
    message = shapes.object_of(server=shapes.TEXT, run_id=shapes.TEXT, mcp=mcp) | {"required": ["server", "mcp"]}
    optional_text = shapes.TEXT | {"nullable": True}
    answer = shapes.object_of(
        verdict=shapes.TEXT,
        rule_id=shapes.INTEGER | {"nullable": True},
        rule_label=optional_text,
        reason=shapes.TEXT,
        event_id=shapes.TEXT,
        message=shapes.TEXT | {"description": "What to tell the model, when the verdict is deny."},
        approval_id=shapes.INTEGER | {"description": "When the call needs, or has had, a person's decision."},
        arguments={"description": "After cleaning, when the verdict is sanitize."},
        result={"description": "After cleaning, when the verdict is mask."},
        judges_results={"type": "boolean", "description": "For `mcp.request`: whether to send its reply too."},
        wait_seconds={"type": "number", "description": "For `mcp.request`: how long to wait for an approval."},
        ticket=shapes.TEXT | {"description": "For `mcp.request`: to send with the call's next round of input."},
        reply=rpc | {"description": "For `mcp.reply`, alone: the message to pass on, or null if it is unchanged."},
    )
    result["components"]["securitySchemes"]["agentKey"] = {"type": "http", "scheme": "bearer"}
    result["paths"][routes.EVALUATE] = {
        "post": {
            "operationId": "evaluate",
            "description": "Judge and record one call, for an agent that runs its own tools.",
            "tags": ["gateway"],
            "security": [{"agentKey": []}],
            "requestBody": {"required": True, "content": {"application/json": {"schema": {"oneOf": [call, message]}}}},
            "responses": _responses("The decision.", answer),
        }
    }
    approval = shapes.object_of(
        id=shapes.INTEGER,
        status=shapes.TEXT | {"enum": Status.values},
        tool_name=shapes.TEXT,
        note=shapes.TEXT,
        used_on={"type": "array", "items": shapes.TEXT},
        created_at=shapes.TEXT,
        expires_at=shapes.TEXT,
    )
    result["paths"]["/api/v1/firewall/approvals/{id}"] = {
        "get": {
            "operationId": "poll_approval",
            "description": "How one of this key's approvals stands.",
            "tags": ["gateway"],
            "security": [{"agentKey": []}],
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": shapes.INTEGER}],
            "responses": _responses("Its state.", approval),
        }
    }
    return result


def _responses(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    refusal = shapes.object_of(error=shapes.object_of(code=shapes.TEXT, message=shapes.TEXT, type=shapes.TEXT))
    bodies = {
        "200": (description, schema),
        "4XX": ("Refused. Treat the call as denied.", refusal),
        "503": ("The log cannot be written, or the server is stopping. Treat the call as denied.", refusal),
    }
    return {
        status: {"description": words, "content": {"application/json": {"schema": body}}}
        for status, (words, body) in bodies.items()
    }
