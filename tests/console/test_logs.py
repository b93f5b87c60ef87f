import json
import logging
import re

import pytest

from console.operation import logs
from tests.support import needs

LEAKS = [
    "Internal Server Error: /setup/{}",
    "Internal Server Error: /invitations/{}",
    "Internal Server Error: /accounts/password/reset/key/1-{}/",
    "Cannot connect to redis://:{}@queue:6379/0",
    "postgres://callgate:p@{}@db/callgate",
    "400, url='https://hooks.example.com/services/{}'",
    "https://models.example.com?code={}",
    "{{'Authorization': 'Bearer {}'}}",
    "the key cgk_{}",
    "null value in column\nDETAIL:  Failing row contains (1, {}).",
]
SECRET = "Zx81kQpw72mNvb45TyuI90aa"


@pytest.mark.parametrize("formatter", [logs.TextFormatter(), logs.JsonFormatter()])
@pytest.mark.parametrize("text", [*(leak.format(SECRET) for leak in LEAKS), "with the secret of the test suite"])
def test_no_secret_is_written_in_a_message_or_a_traceback(formatter, text):
    record = logging.makeLogRecord({"msg": "%s", "args": (text,), "exc_info": (ValueError, ValueError(text), None)})
    record.levelname = "ERROR"
    line = formatter.format(record)
    assert "ValueError" in line and line.count("[redacted") >= 2
    assert SECRET not in line and "of the test suite" not in line


def test_a_message_cannot_forge_a_line():
    record = logging.makeLogRecord({"msg": 'a\n{"level": "\0\ud800', "levelname": "ERROR"})
    assert json.loads(logs.JsonFormatter().format(record).encode())["message"] == record.msg
    assert "\n{" not in logs.TextFormatter().format(record)


def test_the_docs_list_every_setting_once():
    modules = [needs.ROOT / "console/settings.py", *(needs.ROOT / "console/operation").glob("*.py")]
    source = "".join(path.read_text() for path in modules)
    listed = re.findall(r"(?m)^\| `(\w+)`", (needs.ROOT / "docs/settings.md").read_text())
    assert set(re.findall(r'(?<=[\s(=])"(CALLGATE_\w+|DATABASE_URL|REDIS_URL)"', source)) <= set(listed)
    assert len(listed) == len(set(listed))
