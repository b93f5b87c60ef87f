"""Judging the tool results that a request carries to the model."""

import hashlib
from collections.abc import Iterable
from functools import partial

from msgspec import Struct, structs

from firewall.engine import jsontext
from firewall.engine.call import Decision, ToolCall
from firewall.engine.results import payload_of_result, text_of_result
from firewall.pipeline.exchange import Exchange
from firewall.pipeline.memo import Memo
from firewall.pipeline.records import digest, storable
from firewall.wire.results import Result
from firewall.wire.tools import Tool

_STERNNESS = {"deny": 3, "mask": 2, "audit": 1}


class Match(Struct):
    """A result that a rule matched. Every later turn repeats it, so it is recorded only if its digest is new."""

    digest: int
    call_id: str
    call: ToolCall
    decision: Decision


class _Ruling(Struct, frozen=True):
    decision: Decision
    # One text in place of the whole result, or one in place of each of its texts.
    replacement: str | list[str] = []


_memo: Memo[_Ruling] = Memo(lambda ruling: 600 + len(jsontext.dumps(ruling.replacement)))


def judge_results(exchange: Exchange, results: Iterable[Result]) -> list[Match]:
    """Mask or withhold results in place."""
    matches = []
    for result in results:
        places = result.texts()
        texts = [container[key] for container, key in places]
        # Remembered by its hash, so that no unmasked result outlives its request.
        content = hashlib.sha256(jsontext.dumps([result.tool, texts])).hexdigest()
        ruling = _memo.get(exchange, content, partial(_rule_on, exchange, result.tool, texts))
        if isinstance(ruling.replacement, str):
            result.replace(ruling.replacement)
        else:
            for (container, key), text in zip(places, ruling.replacement, strict=False):
                container[key] = text
        decision = ruling.decision
        if decision.verdict != "allow" or decision.rule_index is not None:
            outcome = [decision.verdict, decision.shadow_verdict, decision.rule_id]
            identity = digest([exchange.subject.key_id, result.call_id, content, outcome])
            matches.append(Match(identity, result.call_id, exchange.call_of(result.tool, "result"), decision))
    return matches


def _rule_on(exchange: Exchange, tool: Tool, texts: list[str]) -> _Ruling:
    """A result in several parts meets the rules part by part, and as the one text that the model reads."""

    def decide(text: str) -> Decision:
        return exchange.decide(exchange.call_of(tool, "result", payload_of_result(text)))

    joined = "\n".join(texts)
    as_one = decide(joined)
    by_part = [as_one] if len(texts) == 1 else [decide(text) for text in texts]
    decision = structs.replace(max([*by_part, as_one], key=_sternness), cleaned=None)
    if decision.verdict != "mask":
        return _Ruling(decision, _withheld_notice(exchange, tool, decision) if decision.verdict == "deny" else [])
    parts = [_masked(text, own) for text, own in zip(texts, by_part, strict=True)]
    if len(parts) > 1:
        rejoined = "\n".join(parts)
        if (masked := _masked(rejoined, decide(rejoined))) != rejoined:
            return _Ruling(decision, masked)
        # The rest of a secret that began in an earlier part no longer looks like one.
        lines_left = set(_masked(joined, as_one).split("\n"))
        parts = [_only(lines_left, part) if part == text else part for part, text in zip(parts, texts, strict=True)]
    return _Ruling(decision, parts)


def _masked(text: str, decision: Decision) -> str:
    return text_of_result(text, decision.cleaned) if decision.verdict == "mask" else text


def _only(lines: set[str], text: str) -> str:
    return "\n".join(line if line in lines else "[redacted]" for line in text.split("\n"))


def _sternness(decision: Decision) -> tuple[int, int]:
    return _STERNNESS.get(decision.verdict, 0), _STERNNESS.get(decision.shadow_verdict or "", 0)


def _withheld_notice(exchange: Exchange, tool: Tool, decision: Decision) -> str:
    """Names no event: the same history must give the same bytes on every turn."""
    if exchange.settings.public_message:
        return f"The call ran, but its result was withheld. {exchange.settings.public_message}"
    subject = f'The call to "{storable(tool.name)}"' if tool.name else "The call"
    notice = f"{subject} ran, but its result was withheld by the firewall: {exchange.cause_of(decision)}."
    return f"{notice} {decision.message}" if decision.message else notice
