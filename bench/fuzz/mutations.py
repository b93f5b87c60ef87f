"""Changing a JSON document or an event stream: by its structure, by its framing, or by its bytes."""

import copy
import json

_ODD_VALUES = (
    None,
    True,
    False,
    0,
    1,
    2,
    -1,
    2**63,
    10**30,
    0.5,
    1.0,
    1e308,
    "",
    " ",
    "0",
    "\0",
    "\ud800",
    "é",
    [],
    {},
)
_ODD_BYTES = (
    *(b"\n", b"\n\n", b"\r", b"\r\n", b" ", b"\t", b"\x0b", b"\0", b"\xef\xbb\xbf", b"\xff", b"\xe2\x80\xa8", b"\\"),
    *(b":", b'"', b",", b"}", b"data:", b"event: ping\n", b"data: [DONE]\n\n", b"e999999", b"\\u0000", b"\\udc00"),
)


class _Pairs(dict):
    """An object that is written with one key twice."""

    def __init__(self, plain, extra, position):
        super().__init__(plain)
        self._extra, self._position = extra, position

    def items(self):
        pairs = list(super().items())
        return [*pairs[: self._position], self._extra, *pairs[self._position :]]


class Mutator:
    """New parts are taken from the seeds, so that they are often right in themselves and wrong where they stand."""

    def __init__(self, seeds):
        self._frames = [frame for seed in seeds for frame in _split(seed)]
        by_field = {}
        for frame in self._frames:
            for holder, key in _places([_read(frame)[1]]):
                if isinstance(key, str):
                    by_field.setdefault(key, {})[json.dumps(holder[key])] = holder[key]
        self._values = {field: list(values.values()) for field, values in by_field.items()}
        self._fields = list(self._values)

    def mutate(self, data, random):
        for _ in range(random.choice((1, 1, 1, 2, 2, 3, 5))):
            frames = _split(data)
            at = random.randrange(len(frames))
            kind = random.choices(("value", "frames", "bytes"), (6, 3 if len(frames) > 1 else 0, 1))[0]
            if kind == "value":
                frames[at] = self._with_changed_value(frames[at], random)
            elif kind == "frames":
                self._change_frames(frames, at, random)
            else:
                frames[at] = _with_changed_bytes(frames[at], random)
            data = b"".join(frames)
        return data

    def _change_frames(self, frames, at, random):
        other = random.randrange(len(frames))
        match random.randrange(7):
            case 0:
                del frames[at]
            case 1:
                del frames[at + 1 :]
            case 2:
                frames.insert(other, frames[at])
            case 3:
                frames.insert(other, frames.pop(at))
            case 4:
                frames.insert(at, random.choice(self._frames))
            case 5:
                frames[at] = frames[at][max(frames[at].find(b"data:"), 0) :]
            case 6:
                frames[at] = frames[at].replace(b"\n", random.choice((b"\r", b"\r\n", b"\n ", b"\n: note\n")))

    def _with_changed_value(self, frame, random):
        head, document, tail = _read(frame)
        if document is None:
            return frame
        root = [document]
        holder, key = random.choice(list(_places(root)))
        holder[key] = self._changed(holder[key], key, random)
        if head.startswith(b"event:") and isinstance(root[0], dict) and random.random() < 0.8:
            head = b"event: %s\ndata: " % ascii(root[0].get("type")).strip("'").encode()
        return head + json.dumps(root[0]).encode() + tail

    def _changed(self, value, key, random):
        chance = random.random()
        if chance < 0.2:
            return random.choice(_ODD_VALUES)
        if chance < 0.25:
            return random.choice(([value], {"text": value}, json.dumps(value)))
        if chance < 0.8 and isinstance(value, dict):
            return self._changed_object(value, random)
        if chance < 0.8 and isinstance(value, list):
            others = [entry for each in self._values.get(key, ()) if isinstance(each, list) for entry in each]
            entries = [*value, copy.deepcopy(random.choice([*value, *others, None]))]
            return random.sample(entries, random.randint(len(value), len(entries)))
        if chance < 0.4 and isinstance(value, str):
            cut = random.randint(0, len(value))
            return random.choice((value[:cut], value[cut:], value * 2, value.upper(), f"{value}\0", f"{value}\udc00"))
        return self._seen_under(key if key in self._values else random.choice(self._fields), random)

    def _changed_object(self, value, random):
        action, own = random.randrange(6), random.choice([*value] or self._fields)
        if action < 2:
            return {field: inner for field, inner in value.items() if field != own}
        if action == 2:
            return _Pairs(value, (own, self._changed(value.get(own), own, random)), random.randint(0, len(value)))
        field = own if action == 3 and own in self._values else random.choice(self._fields)
        return value | {field.title() if action == 3 else field: self._seen_under(field, random)}

    def _seen_under(self, field, random):
        return copy.deepcopy(random.choice(self._values[field]))


def _with_changed_bytes(frame, random):
    start = random.choice((0, len(frame), random.randint(0, len(frame)), random.randint(0, len(frame))))
    end = start + random.choice((0, 0, 1, 8))
    return frame[:start] + random.choice((b"", random.randbytes(1), *_ODD_BYTES)) + frame[end:]


def _split(data):
    *whole, rest = data.split(b"\n\n")
    return [*(frame + b"\n\n" for frame in whole), *([rest] if rest or not whole else [])]


def _read(frame):
    """The frame's JSON, with the bytes before and after it."""
    start, end = frame.find(b"{"), frame.rfind(b"}") + 1
    try:
        return frame[:start], json.loads(frame[start:end]), frame[end:]
    except (ValueError, RecursionError):
        return frame, None, b""


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
