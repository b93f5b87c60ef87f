"""The evaluate endpoint."""

from functools import partial

from firewall.engine.call import Stage
from firewall.gateway import offloading
from firewall.gateway.http import Connection
from firewall.gateway.judge import Judge
from firewall.pipeline.evaluate import answer_to, read_question, rule_on_question
from firewall.pipeline.rulings import Ruling


async def evaluate(judge: Judge, connection: Connection) -> None:
    body = await connection.body()
    size = len(body)
    asked = await offloading.reading(size, partial(read_question, judge.exchange, body))

    async def rule_on(stage: Stage) -> Ruling:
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
    await connection.respond_json(200, answer)
