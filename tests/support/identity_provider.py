"""A small OpenID Connect provider on loopback. It signs in, with no page, whoever `claims` describes."""

import base64
import hashlib
import json
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.loopback import on_a_thread

CLIENT_ID, CLIENT_SECRET = "callgate", "the client's secret"


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.claims, self.token_claims, self.codes = {}, {}, {}
        # By path: a status, a body and headers that replace the right answer.
        self.faults = {}

    @property
    def environment(self):
        names = {"ISSUER": self.url, "CLIENT_ID": CLIENT_ID, "CLIENT_SECRET": CLIENT_SECRET, "NAME": "Acme ID"}
        return {f"CALLGATE_OIDC_{name}": value for name, value in names.items()}

    def knows(self, email, **claims):
        self.claims = {"sub": "248289761001", "email": email, "email_verified": True, **claims}

    def answer(self, path, given):
        if path in self.faults:
            return self.faults[path]
        if path == "/authorize":
            code = secrets.token_hex()
            self.codes[code] = given
            back = f"{given['redirect_uri']}?{urlencode({'code': code, 'state': given['state']})}"
            return 302, {}, {"Location": back}
        if path == "/token":
            return self._exchange(given)
        if path == "/userinfo":
            return 200, self.claims, {}
        routes = {"authorization_endpoint": "authorize", "token_endpoint": "token", "userinfo_endpoint": "userinfo"}
        endpoints = {name: f"{self.url}/{route}" for name, route in routes.items()}
        return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints}, {}

    def _exchange(self, given):
        asked = self.codes.pop(given["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(given["code_verifier"].encode()).digest()).rstrip(b"=")
        expected = (asked.get("code_challenge"), asked.get("redirect_uri"), CLIENT_SECRET)
        if (challenge.decode(), given["redirect_uri"], given["client_secret"]) != expected:
            return 400, {"error": "invalid_grant"}, {}
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60, **self.claims, **self.token_claims}
        id_token = jwt.encode(claims, ec.generate_private_key(ec.SECP256R1()), "ES256")
        return 200, {"access_token": "access", "token_type": "Bearer", "id_token": id_token}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, body, headers = self.server.answer(url.path, dict(parse_qsl(form or url.query)))
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def identity_provider():
    return on_a_thread(IdentityProvider())
