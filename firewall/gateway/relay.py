"""The model relay: judge the request, send it on, and hand the reply to `delivery`."""

from functools import partial

import aiohttp

from firewall.engine import globs
from firewall.gateway import delivery, orm, providers
from firewall.gateway.access import Grant
from firewall.gateway.http import Connection
from firewall.gateway.judge import Judge
from firewall.gateway.routes import Route
from firewall.models import RemovedCall
from firewall.net.guard import AddressRefused
from firewall.pipeline.calls import CallJudge
from firewall.pipeline.replies import ReplyFilter
from firewall.pipeline.requests import ModelRequest, check_standing, judge_request, read_request, unreadable_request
from firewall.wire.errors import Refusal, Unreadable
from firewall.wire.formats import MESSAGES, RESPONSES, Kind
from firewall.wire.messages import thinking
from firewall.wire.responses import history


class Relay:
    """One request's trip to the upstream and back."""

    def __init__(self, judge: Judge, connection: Connection, route: Route) -> None:
        self._judge, self._client, self._log = judge, judge.node.client, judge.node.log
        self._connection, self._exchange, self._route = connection, judge.exchange, route

    async def run(self, kind: Kind) -> None:
        connection, exchange, route, secret = self._connection, self._exchange, self._route, self._judge.secret
        body = await connection.body()
        work, only_reads = (
            partial(self._read, body, self._judge.grant, kind),
            not exchange.subject.policy.judges_results,
        )
        try:
            request, provider, judge = await self._judge.run(work, len(body), only_reads=only_reads)
            await self._record_new_results(request)
        finally:
            await self._log.commit(exchange.take_entries())
        answered = await self._answer_removed_calls(request) if route.wire is RESPONSES else []
        url = provider.url(route, connection.scope["query_string"], secret)
        headers = provider.headers(route, connection, secret)
        send = partial(self._client.request, connection.scope["method"], url)
        connection.cancel_on_hangup()
        try:
            async with await send(headers, request.body() or None) as reply:
                if answered and 200 <= reply.status < 300:
                    await orm.in_thread(RemovedCall.objects.filter(pk__in=answered).delete)
                if reply.status != 400 or route.wire is not MESSAGES:
                    return await self._deliver(reply, judge)
                error = await delivery.read_whole(reply)
            if retry := thinking.with_stale_blocks_dropped(request.document, error):
                headers["anthropic-beta"] = ",".join(filter(None, (headers.get("anthropic-beta"), thinking.BETA)))
                async with await send(headers, retry) as second:
                    if second.status != 400:
                        return await self._deliver(second, judge)
            return await connection.respond(400, providers.returned_headers(reply.raw_headers), error)
        except (aiohttp.ClientError, OSError) as fault:
            raise _failure(provider.name, fault) from None

    def _read(self, body: bytes, grant: Grant, kind: Kind) -> tuple[ModelRequest, providers.Provider, CallJudge | None]:
        exchange, route = self._exchange, self._route
        is_listing = route.kind is None
        request = ModelRequest(b"", {}) if is_listing else read_request(exchange, body)
        if grant.model_globs and not is_listing:
            _check_models(grant, [model for model in (route.model, exchange.model) if model] or [""])
        exchange.model = route.model or exchange.model
        if not is_listing:
            check_standing(exchange)
        provider = providers.choose(grant.providers, kind, exchange.model, any_will_do=is_listing)
        judge = judge_request(exchange, route.wire, request, offers_tools=route.generates) if route.wire else None
        return request, provider, judge

    async def _record_new_results(self, request: ModelRequest) -> None:
        if request.result_matches:
            matches = {match.digest: match for match in request.result_matches}
            new = await self._log.claim_results(matches)
            for digest, match in matches.items():
                if digest in new:
                    self._exchange.record(match.call, match.decision, call_id=match.call_id, result_digest=digest)

    async def _answer_removed_calls(self, request: ModelRequest) -> list[int]:
        """Returns the rows that are settled once the upstream accepts this turn."""
        try:
            history_id = history.continued_history(request.document)
            owed = await self._log.owed_answers(self._exchange.subject.workspace_id, history_id) if history_id else {}
            if not owed:
                return []
            history.add_answers(request.document, list(owed.values()))
        except Unreadable as fault:
            raise unreadable_request(fault) from None
        request.edited = True
        # A conversation keeps the answers. A response may be continued again, and needs them each time.
        return list(owed) if self._route.generates and history.conversation_id(request.document) else []

    async def _deliver(self, reply: aiohttp.ClientResponse, judge: CallJudge | None) -> None:
        route = self._route
        if 300 <= reply.status < 400:
            # Passed on, it would send the agent round the firewall.
            message = (
                f"The upstream answered with a redirect ({reply.status}), which is not followed. Check its base URL."
            )
            raise Refusal(502, "upstream_redirected", message)
        if not 200 <= reply.status < 600:
            raise Refusal(502, "upstream_unreadable", f"The upstream answered with the status {reply.status}.")
        if reply.ok and route.generates and route.wire and judge:
            reply_filter = ReplyFilter(route.wire, judge)
            self._connection.error_frame = reply_filter.error_frame
            await delivery.filtered(self._connection, reply, reply_filter, self._judge)
        else:
            await delivery.unchanged(self._connection, reply)


def _check_models(grant: Grant, models: list[str]) -> None:
    for model in models:
        if not any(globs.matches(glob, model) for glob in grant.model_globs):
            raise Refusal(403, "model_not_allowed", f'This Callgate key may not use the model "{model[:200]}".')


def _failure(upstream: str, fault: Exception) -> Refusal:
    """Says what kind of failure it was. The client's own messages hold the URL, which may hold a credential."""
    cause = fault.os_error if isinstance(fault, aiohttp.ClientConnectorError) else fault
    if isinstance(cause, AddressRefused):
        return Refusal(502, "upstream_refused", f'The upstream "{upstream}" may not be called. {cause}')
    if isinstance(fault, TimeoutError):
        return Refusal(504, "upstream_timeout", f'The upstream "{upstream}" did not answer in time.', retry=True)
    if isinstance(fault, aiohttp.ClientSSLError):
        what = "has a TLS certificate that is not trusted, or does not speak TLS"
    elif isinstance(fault, aiohttp.ClientConnectorDNSError):
        what = "cannot be reached: its host name does not resolve"
    elif isinstance(fault, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError):
        what = "cannot be reached"
    else:
        what = "broke off its reply"
    return Refusal(502, "upstream_unreachable", f'The upstream "{upstream}" {what}.', retry=True)
