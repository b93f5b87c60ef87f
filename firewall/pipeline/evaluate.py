"""Evaluate: an agent that runs its own tools asks about one call."""

from msgspec import structs

from firewall import event_ids
from firewall.engine.call import Decision
from firewall.engine.jsontext import JsonObject
from firewall.engine.results import text_of_result
from firewall.engine.samples import SampleCall
from firewall.engine.validation import PolicyError, parse_sample
from firewall.pipeline.calls import TOO_LARGE, is_too_large
from firewall.pipeline.exchange import MAX_ARGUMENT_BYTES, Exchange
from firewall.pipeline.requests import unreadable_request
from firewall.wire import documents
from firewall.wire.errors import Refusal, Unreadable


def evaluate(exchange: Exchange, body: bytes) -> JsonObject:
    try:
        document = documents.parse(body)
        exchange.run_id = documents.text_at(document, "run_id") or exchange.run_id
        document.pop("run_id", None)
        sample = parse_sample(document)
    except Unreadable as fault:
        raise unreadable_request(fault) from None
    except PolicyError as error:
        raise Refusal(400, "invalid_request", str(error)) from None
    # A result that comes with its call is not waved through for want of a stage.
    with_result = sample.result is not None and sample.stage != "result"
    answer: JsonObject = {}
    for step in (sample, structs.replace(sample, stage="result")) if with_result else (sample,):
        call = step.to_call(exchange.subject.caller)
        if len(body) > MAX_ARGUMENT_BYTES and step.stage != "result" and is_too_large(call.payload):
            raise Refusal(413, "arguments_too_large", f"The call cannot be judged: {TOO_LARGE}.")
        decision = exchange.decide(call)
        event_id = exchange.record(call, decision)
        if not answer or decision.verdict in ("deny", "mask"):
            answer |= _answer(exchange, step, decision, event_id)
        if decision.verdict == "deny":
            break
    return answer


def _answer(exchange: Exchange, sample: SampleCall, decision: Decision, event_id: int) -> JsonObject:
    answer: JsonObject = {
        "verdict": decision.verdict,
        "rule_id": decision.rule_id,
        "rule_label": decision.rule_label or None,
        "reason": decision.reason,
        "event_id": event_ids.to_public(event_id),
    }
    if decision.verdict == "deny":
        answer["message"] = exchange.block_message(sample.tool_name, decision, event_id)
    elif decision.verdict == "sanitize":
        answer["arguments"] = decision.cleaned
    elif decision.verdict == "mask":
        is_text = isinstance(sample.result, str)
        answer["result"] = text_of_result(sample.result, decision.cleaned) if is_text else decision.cleaned
    return answer
