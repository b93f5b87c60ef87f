"""Who is behind a request, as its key's `identity` says to find out."""

import hashlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import LRUCache
from msgspec import Struct

from firewall.engine import jsontext
from firewall.engine.call import Caller
from firewall.gateway.access import Grant
from firewall.gateway.batching import Batcher
from firewall.gateway.database import Database, Insert
from firewall.models import KnownCaller, SessionStart
from firewall.models.callers import MAX_USER_LENGTH
from firewall.net.client import Client
from firewall.wire import identity_headers, signed_sessions
from firewall.wire.identity_headers import BadIdentity, HeaderPairs
from workspaces.fields import printable

if TYPE_CHECKING:
    from firewall.gateway.identity_tokens import Tokens

# For a session that names no expiry, from its first use.
SESSION_SECONDS = 12 * 3600

_ENTRY = f'SELECT role, attributes FROM {KnownCaller._meta.db_table} WHERE workspace_id = {{}} AND "user"'
_STARTS = f"SELECT digest, first_used FROM {SessionStart._meta.db_table} WHERE digest"


class Identity(NamedTuple):
    caller: Caller
    # Stands for the signed session, which is a credential. Empty in the other modes.
    session_hash: str = ""


class _Entry(Struct, frozen=True):
    is_listed: bool = False
    role: str = ""
    attributes: dict[str, Any] = {}


class _Start(Struct, frozen=True):
    digest: str
    workspace_id: int
    first_used: int


class Identities:
    def __init__(self, database: Database, client: Client, clock: Callable[[], float]) -> None:
        self._database, self._client, self._clock = database, client, clock
        # By the subject's serial, so an entry lasts no longer than the workspace's revision.
        self._entries: LRUCache[tuple[int, str], _Entry] = LRUCache(20_000)
        self._first_uses: LRUCache[str, int] = LRUCache(50_000)
        self._starts = Batcher(self._note_starts)
        self._tokens: Tokens | None = None

    async def identify(self, grant: Grant, headers: HeaderPairs) -> Identity:
        """An identity that is refused gives a caller with a `fault`, and nothing of what the client claimed."""
        mode = grant.identity.mode
        if mode == "none":
            return Identity(grant.subject.caller)
        try:
            if mode == "signed_session":
                return await self._by_session(grant, identity_headers.session(headers))
            if mode == "jwt":
                return Identity(await self._by_token(grant, identity_headers.single(headers, identity_headers.TOKEN)))
            return Identity(await self.named(grant, *identity_headers.user_and_role(headers)))
        except BadIdentity as fault:
            return Identity(_refused(grant, fault))

    async def named(
        self, grant: Grant, user: str, role: str = "", attributes: Mapping[str, Any] = {}, *, is_vouched: bool = True
    ) -> Caller:
        """The directory, then the key, give what is left out. A name that nobody vouches for is not looked up."""
        own = grant.subject.caller
        try:
            _check_name(role, "role")
            _check_name(user, "name")
            entry = await self._entry(grant, user) if user and is_vouched else _Entry()
        except BadIdentity as fault:
            return _refused(grant, fault)
        return Caller(user or own.user, role or entry.role or own.role, own.key, {**entry.attributes, **attributes})

    def close(self) -> None:
        if self._tokens:
            self._tokens.close()

    async def _by_session(self, grant: Grant, text: str) -> Identity:
        session, subject = signed_sessions.verify(grant.identity.secret, text), grant.subject
        digest = _hash_of(grant, text)
        expires_at = session.expires_at
        if expires_at is None:
            expires_at = await self._first_use(subject.workspace_id, digest) + SESSION_SECONDS
        if expires_at <= self._clock():
            raise BadIdentity("the session has expired")
        entry = await self._entry(grant, session.user)
        if not entry.is_listed:
            raise BadIdentity("the session's user is not in the directory of callers")
        own = subject.caller
        return Identity(Caller(session.user, entry.role or own.role, own.key, entry.attributes), digest)

    async def _by_token(self, grant: Grant, token: str) -> Caller:
        if self._tokens is None:
            # PyJWT is left to those who use it.
            from firewall.gateway.identity_tokens import Tokens

            self._tokens = Tokens(self._client, self._clock)
        settings, own = grant.identity, grant.subject.caller
        claims = await self._tokens.claims(settings, token.removeprefix("Bearer "))
        user = _word(_claim(claims, settings.user_claim))
        if not user:
            raise BadIdentity(f"the identity token has no {settings.user_claim} claim that names one user")
        entry, claimed = await self._entry(grant, user), _claim(claims, settings.role_claim)
        # Several roles leave `caller.role` unknown: the key's own must not stand in for them.
        role = entry.role or (_word(claimed) if claimed else own.role) or ""
        _check_name(role, "role")
        return Caller(user, role or None, own.key, claims | entry.attributes)

    async def _entry(self, grant: Grant, user: str) -> _Entry:
        subject = grant.subject
        entry = self._entries.get((subject.serial, user))
        if entry is None:
            _check_name(user, "name")
            rows = await self._database.select(_ENTRY.format(subject.workspace_id), [user])
            entry = _Entry(True, rows[0][0], jsontext.loads(rows[0][1])[0]) if rows else _Entry()
            self._entries[subject.serial, user] = entry
        return entry

    async def _first_use(self, workspace_id: int, digest: str) -> int:
        first_used = self._first_uses.get(digest)
        if first_used is None:
            starts = await self._starts.submit(_Start(digest, workspace_id, int(self._clock())))
            first_used = self._first_uses[digest] = starts[digest]
        return first_used

    async def _note_starts(self, starts: list[_Start]) -> dict[str, int]:
        """Whichever node wrote first is believed."""
        # In one order on every node, so that two batches cannot deadlock.
        rows = sorted(starts, key=lambda start: start.digest)
        await self._database.insert([Insert(SessionStart._meta.db_table, rows, if_new=True)])
        return dict(await self._database.select(_STARTS, [start.digest for start in rows]))


def without_session(grant: Grant, run_id: str) -> str:
    """An app may well name a run after its session, which must not be stored."""
    secret = grant.identity.secret
    return _hash_of(grant, run_id) if secret and signed_sessions.is_signed(secret, run_id) else run_id


def _hash_of(grant: Grant, session: str) -> str:
    return hashlib.blake2b(f"{grant.subject.workspace_id}:{session}".encode(), digest_size=16).hexdigest()


def _refused(grant: Grant, fault: BadIdentity) -> Caller:
    return Caller(key=grant.subject.caller.key, fault=str(fault))


def _check_name(text: str, what: str) -> None:
    if len(text) > MAX_USER_LENGTH or printable(text) != text:
        raise BadIdentity(f"the caller's {what} is over {MAX_USER_LENGTH} characters, or holds a control character")


def _claim(claims: Any, name: str) -> Any:
    """By its whole name, which may be a URL, or else by a dotted path: `realm_access.roles`."""
    if name in claims:
        return claims[name]
    for step in name.split("."):
        claims = claims.get(step) if isinstance(claims, dict) else None
    return claims


def _word(claim: Any) -> str:
    if isinstance(claim, list) and len(claim) == 1:
        claim = claim[0]
    return str(claim) if type(claim) in (str, int) else ""
