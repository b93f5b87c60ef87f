import random

import pytest

from tests.engine.helpers import truth_of


@pytest.mark.parametrize(
    ("folder", "path", "cwd", "expected"),
    [
        ("/vault", "/vault", "", True),
        ("/vault/", "/a/./b/../..//vault/x", "", True),
        ("/vault", "/../../vault/x", "", True),
        ("/vault", "/vault-old/x", "", False),
        ("/vault", "/vault/../x", "", False),
        ("/vault", "/a/vault/x", "", False),
        ("/vault", "/proc/self/root/vault/x", "", True),
        ("/vault", "file://localhost/%76ault/x", "", True),
        ("/vault", "/vault/%2e%2e/x", "", None),
        ("/vault", "/a\\..\\vault\\x", "", None),
        ("/vault", "/vault\0/../x", "", None),
        ("/vault", "vault/x", "", None),
        ("/vault", "../vault/x", "/work", True),
        ("/vault", "x", "/work", False),
        ("/vault", "x", "work", None),
        ("/vault", 7, "", None),
        ("/vault", "~/notes", "", False),
        ("/vault", "~/../../vault", "", None),
        ("/vault", "$DIR/x", "/work", None),
        ("/work", "/work/$DIR/x", "", True),
        ("~/.ssh", "$HOME/a/../.ssh/id", "", True),
        ("~/.ssh", "/home/bob/.ssh/id", "", None),
        ("~/.ssh", "/home/bob/code/a.py", "", False),
        ("/home/bob/.ssh", "~/.ssh/id", "", None),
        ("/home/*/.ssh", "/home/bob/.ssh/id", "", True),
        ("/*", "/etc", "", True),
        ("src", "./src/a.py", "", True),
        ("src", "src/../../x", "", None),
        (".", "../x", "", None),
        ("C:\\Vault", "c:/VAULT./x", "", True),
        ("C:\\Vault", "C:\\Vault\\..\\x", "", False),
    ],
)
def test_path_under(folder, path, cwd, expected):
    assert truth_of("path_under", [folder], path, cwd=cwd) is expected


def test_a_path_stays_in_or_out_however_it_is_spelled():
    rng = random.Random(1)
    for _ in range(300):
        names, inside = rng.choice([(["srv", "vault", "key"], True), (["srv", "vault2", "key"], False)])
        path = "".join(rng.choice(["/", "//", "/./", "/x/../", "/vault/a/../../"]) + name for name in names)
        assert truth_of("path_under", "/srv/vault", rng.choice(["", "/..", "file://"]) + path) is inside, path
