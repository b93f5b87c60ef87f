"""The evaluate endpoint."""

from functools import partial

from firewall.engine.call import Stage
from firewall.gateway import offloading
from firewall.gateway.http import Connection
from firewall.gateway.judge import Judge
from firewall.gateway.wrapped import rule_on_message
from firewall.pipeline.evaluate import AskedMessage, answer_to, read_question, rule_on_question
from firewall.pipeline.rulings import Ruling
from firewall.wire.tools import Tool


async def evaluate(judge: Judge, connection: Connection) -> None:
    body = await connection.body()
    size = len(body)
    asked = await offloading.reading(size, partial(read_question, judge.exchange, body))
    if isinstance(asked, AskedMessage):
        return await connection.respond_json(200, await rule_on_message(judge, asked))

    async def rule_on(stage: Stage) -> Ruling:
        server = judge.grant.servers.get(asked.server)
        if server and stage == "mcp" and (reason := server.withheld.get(asked.tool_name)):
            refusal = await judge.refuse(Tool(asked.tool_name, server=server.name), asked.payload(stage), reason)
            if not refusal.passes:
                return refusal
        [ruling] = await judge.settle(partial(rule_on_question, judge.exchange, asked, stage, size), size, hold=False)
        return ruling

    ruling = await rule_on(asked.stage)
    answer = await offloading.judging(size, partial(answer_to, asked, ruling))
    # A result that comes with its call is not waved through for want of a stage.
    if asked.result is not None and asked.stage != "result" and ruling.passes:
        ruling = await rule_on("result")
        if ruling.decision.verdict in ("deny", "mask"):
            answer |= await offloading.judging(size, partial(answer_to, asked, ruling))
    await judge.commit()
    return await connection.respond_json(200, answer)
