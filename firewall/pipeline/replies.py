"""A model's reply on its way to the agent: bytes in any split go in, and steps come out."""

import codecs
from collections.abc import Callable

from msgspec import Struct

from firewall.engine import jsontext
from firewall.engine.jsontext import JsonObject
from firewall.pipeline.calls import CallJudge
from firewall.pipeline.exchange import MAX_BODY_BYTES
from firewall.pipeline.records import Entries
from firewall.wire import documents, sse
from firewall.wire.calls import Held
from firewall.wire.errors import Refusal, Unreadable
from firewall.wire.formats import Format
from firewall.wire.streams import StreamReader

_TOO_LARGE = f"it is larger than the limit of {MAX_BODY_BYTES >> 20} MB"
_BEFORE_CONTENT = codecs.BOM_UTF8 + b" \t\r\n"


class Step(Struct):
    """Commit `entries`, then send `data`, or end with `refusal`."""

    entries: Entries | None = None
    data: bytes = b""
    refusal: Refusal | None = None


class ReplyFilter:
    """Reads a reply as what its first byte shows it to be, a JSON document or an event stream."""

    def __init__(self, wire: Format, judge: CallJudge) -> None:
        self._wire, self._judge, self._exchange = wire, judge, judge.exchange
        self._stream: StreamReader | None = None
        self._is_document = False
        self._splitter = sse.Splitter()
        self._has_content = False
        self._size = 0
        self._steps: list[Step] = []
        self._out: list[bytes] = []
        # The reply as it came, from the first byte not yet sent. Kept for a document, and in shadow mode.
        self._unsent = bytearray()
        self._unread = False

    @property
    def is_stream(self) -> bool:
        return self._stream is not None

    @property
    def is_holding(self) -> bool:
        return bool(self._stream and self._stream.held_bytes) and not self._unread

    @property
    def waiting_bytes(self) -> int:
        """How much has come that is yet to be judged."""
        return self._stream.held_bytes + len(self._splitter) if self._stream else len(self._unsent)

    def feed(self, chunk: bytes) -> list[Step]:
        return [Step(data=chunk)] if self._unread else self._run(lambda: self._read(chunk))

    def end(self) -> list[Step]:
        return [] if self._unread else self._run(self._finish)

    def error_frame(self, error: JsonObject) -> bytes:
        return self._stream.error_frame(error) if self._stream else b""

    def _run(self, work: Callable[[], None]) -> list[Step]:
        refusal = None
        try:
            work()
        except Unreadable as fault:
            unreadable = Refusal(502, "upstream_unreadable", f"The upstream's reply cannot be read: {fault}.")
            self._flush()
            refusal = self._exchange.refuse_unjudged("response", unreadable)
            self._unread = True
            self._steps.append(Step(self._exchange.take_entries(), b"" if refusal else bytes(self._unsent), refusal))
        except Refusal as block:
            self._unread = True
            self._flush()
            self._steps.append(Step(self._exchange.take_entries(), refusal=block))
        self._flush()
        steps, self._steps = self._steps, []
        return steps

    def _read(self, chunk: bytes) -> None:
        self._size += len(chunk)
        stream = self._stream
        if stream is None or self._exchange.settings.shadow_mode:
            self._unsent += chunk
        if stream is None:
            first = b"" if self._is_document else chunk.lstrip(_BEFORE_CONTENT)[:1]
            self._is_document = self._is_document or first in (b"{", b"[")
            if self._size > MAX_BODY_BYTES:
                raise Unreadable(_TOO_LARGE)
            if self._is_document or not first:
                return
            stream = self._stream = self._wire.stream()
            chunk = bytes(self._unsent)
        for raw in self._splitter.feed(chunk):
            self._read_frame(stream, sse.read_frame(raw))
        # A stream may go on for as long as it likes: the limit is on what waits here.
        if self.waiting_bytes > MAX_BODY_BYTES:
            raise Unreadable(_TOO_LARGE)

    def _read_frame(self, stream: StreamReader, frame: sse.Frame) -> None:
        if frame.data:
            self._has_content = True
        piece = stream.read(frame)
        if isinstance(piece, bytes):
            self._out.append(piece)
        else:
            self._settle(piece)

    def _settle(self, held: Held) -> None:
        if held.calls:
            self._flush()
            self._judge.rule_on(held.calls, self._size)
        data = held.release()
        if held.calls:
            self._steps.append(Step(self._exchange.take_entries()))
        self._out.append(data)

    def _flush(self) -> None:
        data, self._out = b"".join(self._out), []
        if not data:
            return
        if self._exchange.settings.shadow_mode:
            data = bytes(self._unsent[: len(data)])
            del self._unsent[: len(data)]
        if self._steps and not self._steps[-1].data:
            self._steps[-1].data = data
        else:
            self._steps.append(Step(data=data))

    def _finish(self) -> None:
        if self._stream:
            self._finish_stream(self._stream)
        elif self._is_document:
            self._finish_document()
        else:
            raise Unreadable("it is empty")

    def _finish_stream(self, stream: StreamReader) -> None:
        torn = None
        try:
            last = sse.read_frame(self._splitter.rest())
        except Unreadable as fault:
            torn = fault
        else:
            # Clients differ on a frame with no blank line after it, so it is judged as if they all read it.
            self._read_frame(stream, last)
        piece = stream.end()
        self._settle(piece if isinstance(piece, Held) else Held([], lambda: piece))
        if not self._has_content:
            raise torn or Unreadable("it holds no events")
        # After the provider's own error event there is nothing to add, but shadow mode still owes what was dropped.
        if (torn or stream.dropped_call) and (not stream.failed or self._exchange.settings.shadow_mode):
            raise Unreadable("it broke off in the middle of a tool call" if stream.dropped_call else "it broke off")

    def _finish_document(self) -> None:
        original = bytes(self._unsent)
        document = documents.parse(original.removeprefix(codecs.BOM_UTF8))
        kind = self._wire.reply
        # Some providers report an error with status 200.
        is_error = bool(document.get("error")) and not documents.holds_call(document)
        if not (is_error or isinstance(document.get(kind.content_field), list)):
            raise Unreadable(f"it has no `{kind.content_field}`")
        reply = kind(document)

        def release() -> bytes:
            if not any(call.edited for call in reply.calls):
                return original
            reply.apply_rulings()
            return jsontext.dumps(document)

        self._settle(Held(reply.calls, release))
