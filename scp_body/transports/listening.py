"""Who may talk to a server of ours, and how much they may say. Independent of any web framework."""

from __future__ import annotations

import hmac
import ipaddress
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scp_body.errors import InputError

LOOPBACK = "127.0.0.1"
TOKEN_VARIABLE = "PLEXA_TOKEN"
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_TOKEN = re.compile(r"[!-~]*")


@dataclass(frozen=True, slots=True)
class ListenRules:
    """Where a server listens. `hosts` are further names that it goes by; `origins`, pages that may call it.

    Checking Host stops a page whose name was pointed at this machine. Checking Origin stops one
    that simply calls it.
    """

    host: str = LOOPBACK
    token: str = field(default="", repr=False)
    hosts: Sequence[str] = ()
    origins: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_token(self.token)
        for name in ("hosts", "origins"):
            given = getattr(self, name)
            listed = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(each.lower().rstrip("/") for each in listed))
        if not self.token and not is_loopback(self.host):
            raise InputError(
                f"listening on {self.host!r} lets other machines in, so it needs a token; "
                f"set {TOKEN_VARIABLE}, or listen on {LOOPBACK}"
            )

    def refusal(self, headers: Mapping[str, str], token: str = "") -> tuple[int, str] | None:
        """The HTTP status and reason to refuse a request with, if any. Headers are read in lower case.

        `token` is one that came another way than as `Authorization: Bearer`, as from a browser.
        """
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._goes_by(host):
            return 403, f"Host {host!r:.80} is not a name of this server"
        if origin is None:
            # A browser names no origin for an image or a link, and a GET can drain a queue.
            if headers.get("sec-fetch-site") in ("cross-site", "same-site"):
                return 403, "a request from another site's page is not allowed"
        elif origin.lower() not in (f"http://{host}", f"https://{host}", *self.origins):
            return 403, f"Origin {origin!r:.80} is not among the allowed origins"
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        given = bearer.strip() if scheme.lower() == "bearer" else token
        if self.token and not (given.isascii() and hmac.compare_digest(given, self.token)):
            return 401, "the token is missing or wrong; send it as `Authorization: Bearer TOKEN`"
        return None

    def _goes_by(self, host: str) -> bool:
        match = _HOST.fullmatch(host)
        if match is None:
            return False
        name = match[1] or match[2]
        if is_loopback(name) or name in self.hosts:
            return True
        if is_loopback(self.host):
            return False
        machine = socket.gethostname().lower()
        return _address(name) is not None or name in (self.host.lower(), machine, f"{machine}.local")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host.lower() == "localhost" if address is None else address.is_loopback


def check_token(token: str) -> str:
    if not _TOKEN.fullmatch(token):
        raise InputError("a token must be printable ASCII, with no space or line end")
    return token


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
