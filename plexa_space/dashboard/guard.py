"""The listening rules, before every route and WebSocket."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote, unquote

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scp_body.transports.listening import TOKEN_VARIABLE, ListenRules

SIGN_IN = f"""<!doctype html><meta name="viewport" content="width=device-width"><title>Plexa</title>
<form style="font: 16px sans-serif; margin: 20vh auto; width: fit-content">
<label>This dashboard needs its token, the value of {TOKEN_VARIABLE}.<br><br>
<input name="token" type="password" autofocus></label> <button>Open</button></form>"""
HEADERS = [
    # No other site may frame the page to borrow a click, and the page may call no other site.
    (
        b"content-security-policy",
        b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True, slots=True)
class Guard:
    """A browser gives the token once, as `?token=`, and keeps it in a cookie of this name."""

    app: ASGIApp
    rules: ListenRules
    cookie: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        instead = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        if instead and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (instead or self.app)(scope, receive, send_with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        at_page = request.scope["path"] == "/"
        given = request.query_params.get("token", "") if at_page else ""
        kept = unquote(request.cookies.get(self.cookie, ""))
        if refusal := self.rules.refusal(request.headers, given or kept):
            status, reason = refusal
            asks = status == 401 and at_page
            return HTMLResponse(SIGN_IN, status) if asks else PlainTextResponse(reason, status)
        if not given:
            return None
        response = RedirectResponse("/", 303)
        response.set_cookie(self.cookie, quote(given, safe=""), httponly=True, samesite="strict")
        return response
