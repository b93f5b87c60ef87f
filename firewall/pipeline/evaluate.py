"""Evaluate: an agent that runs its own tools asks about one call."""

from firewall import event_ids
from firewall.engine.call import Stage
from firewall.engine.jsontext import JsonObject
from firewall.engine.results import text_of_result
from firewall.engine.schema import AskedCall
from firewall.engine.validation import PolicyError, parse_asked
from firewall.pipeline.exchange import Exchange
from firewall.pipeline.requests import unreadable_request
from firewall.pipeline.rulings import TOO_LARGE, Ruling, is_too_large, ruling_on
from firewall.pipeline.run_names import storable_run_name
from firewall.wire import documents
from firewall.wire.errors import Refusal, Unreadable
from firewall.wire.tools import Tool


def read_question(exchange: Exchange, body: bytes) -> AskedCall:
    try:
        document = documents.parse(body)
        exchange.run_id = storable_run_name(documents.text_at(document, "run_id")) or exchange.run_id
        document.pop("run_id", None)
        return parse_asked(document)
    except Unreadable as fault:
        raise unreadable_request(fault) from None
    except PolicyError as error:
        raise Refusal(400, "invalid_request", str(error)) from None


def rule_on_question(exchange: Exchange, asked: AskedCall, stage: Stage, size: int) -> list[Ruling]:
    payload = asked.payload(stage)
    if stage != "result" and is_too_large(payload, size):
        raise Refusal(413, "arguments_too_large", f"The call cannot be judged: {TOO_LARGE}.")
    tool = Tool(asked.tool_name, server=asked.server)
    call = exchange.call_of(tool, stage, payload, skill=asked.skill_name, destination=asked.destination)
    return [ruling_on(exchange, call, exchange.decide(call))]


def answer_to(asked: AskedCall, ruling: Ruling) -> JsonObject:
    decision = ruling.decision
    answer: JsonObject = {
        "verdict": decision.verdict,
        "rule_id": decision.rule_id,
        "rule_label": decision.rule_label or None,
        "reason": decision.reason,
        "event_id": event_ids.to_public(ruling.event_id),
    }
    if ruling.approval_id:
        answer["approval_id"] = ruling.approval_id
    if not ruling.passes:
        answer["message"] = ruling.message
    elif decision.verdict == "sanitize":
        answer["arguments"] = decision.cleaned
    elif decision.verdict == "mask":
        is_text = isinstance(asked.result, str)
        answer["result"] = text_of_result(asked.result, decision.cleaned) if is_text else decision.cleaned
    return answer
