"""A server with the tools, prompts and resources that the conformance suite asks for by name."""

import asyncio
import base64
import json
from typing import Annotated

import mcp_types as types
from mcp import MCPError
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.prompts.base import UserMessage
from pydantic import Field

from tests.support.sdk_server import RememberedEvents

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
IMAGE = types.ImageContent(data=PIXEL, mime_type="image/png")
Asked = types.InputRequiredResult | str

server = MCPServer("fixture", version="1", log_level="CRITICAL")
tool = server.tool(description="A fixture.", structured_output=False)
prompt = server.prompt(description="A fixture.")


def embedded(uri):
    return types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, mime_type="text/plain", text="Inside."))


def form(**properties):
    return {"type": "object", "properties": properties}


def question(field):
    params = types.ElicitRequestFormParams(message="Yes?", requested_schema=form(**{field: {"type": "string"}}))
    return types.ElicitRequest(params=params)


def sampling():
    message = types.SamplingMessage(role="user", content=types.TextContent(text="Say a word."))
    return types.CreateMessageRequest(params=types.CreateMessageRequestParams(messages=[message], max_tokens=9))


def constant(name, result):
    server.add_tool(lambda: result, name=name, description="A fixture.", structured_output=False)


def asking(name, *rounds):
    """A tool that needs the inputs of each round in turn."""

    def ask(ctx: Context) -> Asked:
        done = int(ctx.request_state or 0)
        done += set(rounds[done]) <= set(ctx.input_responses or ())
        if done == len(rounds):
            return f"state-ok {ctx.input_responses}"
        return types.InputRequiredResult(input_requests=rounds[done], request_state=str(done))

    server.add_tool(ask, name=f"test_input_required_result_{name}", description="A fixture.", structured_output=False)


def eliciting(name, schema):
    async def elicit(ctx: Context, message: str = "Fill this in."):
        answer = await ctx.session.elicit_form(message, schema, related_request_id=ctx.request_id)
        return f"Elicitation completed: {answer}"

    server.add_tool(elicit, name=name, description="A fixture.", structured_output=False)


constant("test_simple_text", "Some text.")
constant("test_image_content", IMAGE)
constant("test_audio_content", types.AudioContent(data="UklGRg==", mime_type="audio/wav"))
constant("test_embedded_resource", embedded("test://embedded"))
constant("test_multiple_content_types", [types.TextContent(text="Three kinds."), IMAGE, embedded("test://mixed")])
constant("test_error_handling", types.CallToolResult(content=[types.TextContent(text="Failed.")], is_error=True))

asking("elicitation", {"user_name": question("name")})
asking("sampling", {"capital_question": sampling()})
asking("list_roots", {"client_roots": types.ListRootsRequest()})
asking("request_state", {"confirm": question("ok")})
asking("tampered_state", {"confirm": question("ok")})
asking("capabilities", {"word": sampling()})
asking("multi_round", {"step1": question("name")}, {"step2": question("color")})
asking("multiple_inputs", {"user_name": question("name"), "greeting": sampling(), "roots": types.ListRootsRequest()})

TITLED = [{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]
PLAIN = {"type": "string", "enum": ["option1", "option2", "option3"]}
eliciting("test_elicitation", form(username={"type": "string"}, email={"type": "string"}))
eliciting(
    "test_elicitation_sep1034_defaults",
    form(
        name={"type": "string", "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    ),
)
eliciting(
    "test_elicitation_sep1330_enums",
    form(
        untitledSingle=PLAIN,
        titledSingle={"type": "string", "oneOf": TITLED},
        legacyEnum={"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        untitledMulti={"type": "array", "items": PLAIN},
        titledMulti={"type": "array", "items": {"anyOf": TITLED}},
    ),
)


@tool
async def test_tool_with_progress(ctx: Context):
    for progress in (0, 50, 100):
        await ctx.report_progress(progress, 100)
        await asyncio.sleep(0.05)
    return "Done."


async def log_three_lines(ctx: Context):
    for line in ("Starting.", "Working.", "Finishing."):
        await ctx.info(line)
        await asyncio.sleep(0.05)
    return "Done."


for logging_name in ("test_tool_with_logging", "test_logging_tool"):
    server.add_tool(log_three_lines, name=logging_name, description="A fixture.", structured_output=False)


@tool
async def test_sampling(prompt: str, ctx: Context):
    messages = sampling().params.messages
    return (
        f"LLM response: {await ctx.session.create_message(messages, max_tokens=9, related_request_id=ctx.request_id)}"
    )


@tool
async def test_reconnection(ctx: Context):
    await ctx.close_sse_stream()
    await asyncio.sleep(0.1)
    return "Resumed."


@tool
def test_missing_capability():
    raise MCPError(
        types.MISSING_REQUIRED_CLIENT_CAPABILITY, "Needs sampling.", {"requiredCapabilities": {"sampling": {}}}
    )


@tool
def test_streaming_elicitation() -> Asked:
    return types.InputRequiredResult(input_requests={"name": question("name")})


@tool
async def test_trigger_tool_change(ctx: Context):
    await ctx.notify_tools_changed()


@tool
async def test_trigger_prompt_change(ctx: Context):
    await ctx.notify_prompts_changed()


@tool
def test_mirrored(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
    return region


@server.resource("test://static-text", description="A fixture.")
def static_text():
    return "Some text."


@server.resource("test://static-binary", description="A fixture.", mime_type="image/png")
def static_binary():
    return base64.b64decode(PIXEL)


@server.resource("test://template/{number}/data", description="A fixture.", mime_type="application/json")
def templated(number: str):
    return json.dumps({"id": number})


@prompt
def test_simple_prompt():
    return "A prompt."


@prompt
def test_prompt_with_arguments(arg1: str, arg2: str):
    return f"A prompt about {arg1} and {arg2}."


@prompt
def test_prompt_with_embedded_resource(resourceUri: str):
    return [UserMessage(embedded(resourceUri))]


@prompt
def test_prompt_with_image():
    return [UserMessage(IMAGE)]


@prompt
def test_input_required_result_prompt(ctx: Context) -> Asked:
    return (
        "A prompt." if ctx.input_responses else types.InputRequiredResult(input_requests={"topic": question("topic")})
    )


@server.completion()
async def complete(*_):
    return types.Completion(values=[])


async def accept(*_):
    return types.EmptyResult()


for method, params in (
    ("logging/setLevel", types.SetLevelRequestParams),
    ("resources/subscribe", types.SubscribeRequestParams),
    ("resources/unsubscribe", types.UnsubscribeRequestParams),
):
    server._lowlevel_server.add_request_handler(method, params, accept)

app = server.streamable_http_app(event_store=RememberedEvents(), retry_interval=100)
