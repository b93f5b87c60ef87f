"""Real provider exchanges, recorded by other projects and kept outside the repository."""

import gzip
import json
from functools import cache

from tests.support import needs


@cache
def recordings():
    with gzip.open(needs.shared("corpora/recordings.jsonl.gz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def successful(api):
    return [each for each in recordings() if each["api"] == api and each["status"] == 200]
