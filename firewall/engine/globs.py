"""Globs: case-sensitive, `*` is any run of characters, and a leading `*.` may also match nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

Matcher = Callable[[str], bool]

# No provider allows a comma or a space in a tool's name, so this cannot be mistaken for part of one.
SEPARATOR = ", "


def matches(glob: str, text: str) -> bool:
    return compile_glob(glob)(text)


@lru_cache(maxsize=1024)
def compile_glob(glob: str) -> Matcher:
    """A test that takes time linear in the text: each piece between stars is searched for once."""
    if not glob.startswith("*."):
        return _compile_plain(glob)
    whole, rest = _compile_plain(glob), _compile_plain(glob[2:])
    return lambda text: whole(text) or rest(text)


def alternatives(tool_name_glob: str) -> list[str]:
    """The globs that a rule lists."""
    return tool_name_glob.split(SEPARATOR)


def is_bare(tool_name_glob: str) -> bool:
    """Whether the rule is for every tool, and so names none."""
    return any(not glob.strip("*") for glob in alternatives(tool_name_glob))


def spellings(glob: str) -> list[str]:
    """The glob as globs in which `*.` is nothing special."""
    return [glob, glob[2:]] if glob.startswith("*.") else [glob]


def _compile_plain(glob: str) -> Matcher:
    if "*" not in glob:
        return lambda text: text == glob
    head, *middle, tail = glob.split("*")
    shortest = len(head) + len(tail)

    def match(text: str) -> bool:
        if len(text) < shortest or not text.startswith(head) or not text.endswith(tail):
            return False
        position, end = len(head), len(text) - len(tail)
        for piece in middle:
            position = text.find(piece, position, end)
            if position < 0:
                return False
            position += len(piece)
        return True

    return match


class GlobIndex:
    """Finds which of many globs match a text without trying each: a glob is filed under its rarest piece."""

    def __init__(self, numbered_globs: Iterable[tuple[int, str]]) -> None:
        owners: dict[str, list[int]] = defaultdict(list)
        for number, glob in numbered_globs:
            for spelling in spellings(glob):
                owners[spelling].append(number)
        self._exact = {glob: numbers for glob, numbers in owners.items() if "*" not in glob}
        starred = [glob for glob in owners if "*" in glob]
        uses = Counter(piece for glob in starred for piece in glob.split("*"))
        tables: list[dict[str, list[tuple[Matcher, list[int]]]]] = [{}, {}, {}]
        self._heads, self._tails, self._middles = tables
        for glob in starred:
            head, *middle, tail = glob.split("*")
            places = [(head, self._heads), (tail, self._tails), *((piece, self._middles) for piece in middle)]
            piece, table = min(places, key=lambda place: (not place[0], uses[place[0]]))
            table.setdefault(piece, []).append((_compile_plain(glob), owners[glob]))
        self._head_sizes, self._tail_sizes, self._middle_sizes = ({len(piece) for piece in table} for table in tables)

    def matching(self, *texts: str) -> set[int]:
        """The numbers of the globs that match any of the texts."""
        found: set[int] = set()
        for text in texts:
            found.update(self._exact.get(text, ()))
            for bucket in self._buckets(text):
                for match, numbers in bucket:
                    if match(text):
                        found.update(numbers)
        return found

    def _buckets(self, text: str) -> list[list[tuple[Matcher, list[int]]]]:
        buckets = [bucket for size in self._head_sizes if (bucket := self._heads.get(text[:size]))]
        if self._tails:
            buckets += [bucket for size in self._tail_sizes if (bucket := self._tails.get(text[-size:]))]
        if len(self._middles) > len(text) * len(self._middle_sizes):
            windows = {text[start : start + size] for size in self._middle_sizes for start in range(len(text))}
            buckets += [self._middles[piece] for piece in windows & self._middles.keys()]
        elif self._middles:
            buckets += [bucket for piece, bucket in self._middles.items() if piece in text]
        return buckets
