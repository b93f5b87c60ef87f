from typing import Any

from console.api import policy_shapes as shapes
from firewall.engine.schema import SampleCall
from firewall.gateway import routes


def add_evaluate(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The gateway answers this route without Django, so no view describes it."""
    call = shapes.described(SampleCall, run_id=shapes.TEXT)
    del call["properties"]["caller"]
    optional_text = shapes.TEXT | {"nullable": True}
    answer = shapes.object_of(
        verdict=shapes.TEXT,
        rule_id=shapes.INTEGER | {"nullable": True},
        rule_label=optional_text,
        reason=shapes.TEXT,
        event_id=shapes.TEXT,
        message=shapes.TEXT | {"description": "What to tell the model, when the verdict is deny."},
        arguments={"description": "After cleaning, when the verdict is sanitize."},
        result={"description": "After cleaning, when the verdict is mask."},
    )
    result["components"]["securitySchemes"]["agentKey"] = {"type": "http", "scheme": "bearer"}
    result["paths"][routes.EVALUATE] = {
        "post": {
            "operationId": "evaluate",
            "description": "Judge and record one call, for an agent that runs its own tools.",
            "tags": ["gateway"],
            "security": [{"agentKey": []}],
            "requestBody": {"required": True, "content": {"application/json": {"schema": call}}},
            "responses": {"200": {"description": "The decision.", "content": {"application/json": {"schema": answer}}}},
        }
    }
    return result
