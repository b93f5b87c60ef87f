"""/hooks/claude-code and /hooks/codex."""

from abc import abstractmethod
from functools import partial
from typing import Any

from firewall.engine.call import Payload
from firewall.engine.jsontext import JsonObject
from firewall.gateway import offloading
from firewall.gateway.hooks.base import Hook
from firewall.gateway.judge import Judge
from firewall.wire.documents import text_at
from firewall.wire.hooks import coding_agents as wire
from firewall.wire.hooks.outputs import read_output, withheld_output


class _CodingAgent(Hook):
    @abstractmethod
    def with_input(self, cleaned: JsonObject) -> JsonObject: ...

    @abstractmethod
    def with_output(self, output: Any, context: str) -> JsonObject: ...

    @abstractmethod
    def withheld(self, notice: str, context: str = "") -> JsonObject: ...

    async def admit(self) -> Judge:
        return await self.node.admit(self.connection, run_id=text_at(self.document, "session_id"), on_hook=True)

    async def rule(self, judge: Judge) -> JsonObject:
        judge.exchange.model = text_at(self.document, "model")
        event = wire.event_of(self.document)
        if event in (wire.BEFORE_CALL, wire.BEFORE_SKILL_COMMAND):
            return await self._rule_on_call(judge, event)
        if not event or not judge.exchange.judges_results:
            return {}
        return await (self._rule_on_output(judge) if event == wire.AFTER_CALL else self._rule_on_failures(judge))

    def denial(self, message: str) -> JsonObject:
        event = wire.event_to_deny(self.document, self.connection.scope["query_string"], self.body)
        if event == wire.AFTER_CALL:
            return self.withheld(f"The call ran, but its result was {message}")
        return wire.stop(message) if event in (wire.AFTER_FAILURE, wire.AFTER_BATCH) else wire.deny(event, message)

    async def _rule_on_call(self, judge: Judge, event: str) -> JsonObject:
        document, size = self.document, len(self.body)
        ruling = await judge.call(
            wire.called_tool(document),
            await offloading.reading(size, partial(Payload.of_arguments, document.get("tool_input"))),
            size=size,
            call_id=text_at(document, "tool_use_id"),
            working_directory=text_at(document, "cwd"),
            can_clean=event == wire.BEFORE_CALL,
        )
        if not ruling.passes:
            return wire.deny(event, ruling.message)
        return {} if ruling.cleaned is None else self.with_input(ruling.cleaned)

    async def _rule_on_output(self, judge: Judge) -> JsonObject:
        document, tool = self.document, wire.called_tool(self.document)
        output = await offloading.reading(
            len(self.body), partial(read_output, tool.name, document.get("tool_response"))
        )
        ruling = await judge.result(tool, output.texts, output.structured, call_id=text_at(document, "tool_use_id"))
        context = f"audit_id: {ruling.audit_id}" if ruling.audit_id else ""
        if ruling.notice:
            return self.withheld(ruling.notice, context)
        return self.with_output(output.masked(ruling), context) if ruling.changed else wire.note(context)

    async def _rule_on_failures(self, judge: Judge) -> JsonObject:
        for call, text in wire.failures(self.document):
            ruling = await judge.result(wire.called_tool(call), [text], call_id=text_at(call, "tool_use_id"))
            if ruling.changed:
                return wire.stop(
                    f"Stopped by firewall (event {ruling.audit_id}): a failed call's output has to be masked "
                    "or withheld, and no hook can change it. Rewind to before the call, or your next prompt sends it."
                )
        return {}


class ClaudeCode(_CodingAgent):
    def with_input(self, cleaned: JsonObject) -> JsonObject:
        return wire.claude_code_input(cleaned)

    def with_output(self, output: Any, context: str) -> JsonObject:
        return wire.claude_code_output(self._tool_name, output, context)

    def withheld(self, notice: str, context: str = "") -> JsonObject:
        if "tool_response" not in self.document or not self._tool_name:
            return wire.stop(notice)
        output = withheld_output(self._tool_name, self.document["tool_response"], notice)
        # Not every output has a field for words.
        return self.with_output(output, f"{notice} {context}".strip())

    @property
    def _tool_name(self) -> str:
        return str(self.document.get("tool_name") or "")


class Codex(_CodingAgent):
    def with_input(self, cleaned: JsonObject) -> JsonObject:
        return wire.codex_input(cleaned)

    def with_output(self, output: Any, context: str) -> JsonObject:
        return wire.codex_output(output, context)

    def withheld(self, notice: str, context: str = "") -> JsonObject:
        return wire.codex_output(notice, context)
