"""Judging the tool results that a request carries to the model."""

from collections.abc import Iterable

from msgspec import Struct

from firewall.engine.call import Decision, ToolCall
from firewall.engine.results import payload_of_result, text_of_result
from firewall.pipeline.exchange import Exchange
from firewall.pipeline.records import digest, storable
from firewall.wire.results import Place, Result

_STERNNESS = {"deny": 3, "mask": 2, "audit": 1}


class Match(Struct):
    """A result that a rule matched. Every later turn repeats it, so it is recorded only if its digest is new."""

    digest: int
    call_id: str
    call: ToolCall
    decision: Decision


def judge_results(exchange: Exchange, results: Iterable[Result]) -> list[Match]:
    """Mask or withhold results in place."""
    matches = []
    for result in results:
        places = result.texts()
        texts = [container[key] for container, key in places]
        # A result in several parts meets the rules part by part, and as the one text that the model reads.
        readings = texts if len(texts) == 1 else [*texts, "\n".join(texts)]
        calls = [exchange.call_of(result.tool, "result", payload_of_result(text)) for text in readings]
        decisions = [exchange.decide(call) for call in calls]
        call, decision = max(zip(calls, decisions, strict=True), key=lambda judged: _sternness(judged[1]))
        if decision.verdict == "deny":
            result.replace(_withheld_notice(exchange, result, decision))
        elif decision.verdict == "mask":
            for (container, key), part in zip(places, decisions, strict=False):
                if part.verdict == "mask":
                    container[key] = text_of_result(container[key], part.cleaned)
            if len(places) > 1:
                _mask_across_parts(exchange, result, places, texts, decisions[-1])
        if decision.verdict != "allow" or decision.rule_id is not None:
            ruling = [decision.verdict, decision.shadow_verdict, decision.rule_id]
            identity = digest([exchange.subject.key_id, result.call_id, result.tool.name, texts, ruling])
            matches.append(Match(identity, result.call_id, call, decision))
    return matches


def _mask_across_parts(
    exchange: Exchange, result: Result, places: list[Place], texts: list[str], joined: Decision
) -> None:
    """Mask what only shows when the parts are read together. `joined` is the ruling on the original `texts` as one."""
    text = "\n".join(container[key] for container, key in places)
    decision = exchange.decide(exchange.call_of(result.tool, "result", payload_of_result(text)))
    if decision.verdict == "mask" and (masked := text_of_result(text, decision.cleaned)) != text:
        result.replace(masked)
    elif joined.verdict == "mask":
        # The rest of a secret that began in an earlier part no longer looks like one.
        lines_left = set(text_of_result("\n".join(texts), joined.cleaned).split("\n"))
        for (container, key), original in zip(places, texts, strict=True):
            if container[key] == original:
                container[key] = "\n".join(
                    line if line in lines_left else "[redacted]" for line in original.split("\n")
                )


def _sternness(decision: Decision) -> tuple[int, int]:
    return _STERNNESS.get(decision.verdict, 0), _STERNNESS.get(decision.shadow_verdict or "", 0)


def _withheld_notice(exchange: Exchange, result: Result, decision: Decision) -> str:
    """Names no event: the same history must give the same bytes on every turn."""
    if exchange.settings.public_message:
        return f"The call ran, but its result was withheld. {exchange.settings.public_message}"
    subject = f'The call to "{storable(result.tool.name)}"' if result.tool.name else "The call"
    notice = f"{subject} ran, but its result was withheld by the firewall: {exchange.cause_of(decision)}."
    return f"{notice} {decision.message}" if decision.message else notice
