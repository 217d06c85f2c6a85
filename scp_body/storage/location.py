"""Where a memory is, and how to say so without its password."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from scp_body.errors import InputError

_POSTGRES = re.compile(r"postgres(?:ql)?://", re.IGNORECASE)
_LOOKS_LIKE_SERVER = re.compile(r"[\w+]{2,}:/|.*\b(?:password|dbname)\s*=", re.IGNORECASE | re.DOTALL)
# The password runs to the last "@", unless that one is in the query of a URL without a password.
_IN_USER = re.compile(r"([\w+]+:/+(?![^@/:]*(?::\d+)?/[^@?]*\?\w+=)[^:/]*:)(.*)(?=@)", re.DOTALL)
_IN_SETTING = re.compile(
    r"((?<![^?&\s])\w*password\s*=\s*)('(?:\\.|[^'])*'|.*?(?=[&\s]\w+\s*=|$))", re.IGNORECASE | re.DOTALL
)


def home() -> Path:
    """The folder `$ROS_HOME/plexa`."""
    return Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "plexa"


def default_location(name: str) -> Path:
    """The file under `$ROS_HOME/plexa/` for a scenario or body. Different names never share one."""
    if not name.strip():
        raise InputError(f"{name!r} cannot name a memory; give a name such as 'cartpole'")
    escaped = re.sub(r"[^\w .-]", lambda match: quote(match[0], safe=""), name)
    return home() / f"{escaped}.db"


def redact(location: object) -> str:
    """A location as it may be shown: any password is `***`."""
    return _IN_USER.sub(r"\1***", _IN_SETTING.sub(r"\1***", str(location)))


def scrub(text: str, url: str) -> str:
    """Someone else's message without the passwords of `url`."""
    secrets = [match[2] for pattern in (_IN_USER, _IN_SETTING) for match in pattern.finditer(url)]
    for secret in sorted({*secrets, *map(unquote, secrets)} - {""}, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def resolve(location: str | os.PathLike[str] | None) -> str | Path | None:
    """A Postgres URL, an absolute path, or None for memory only."""
    if location is None or location == ":memory:":
        return None
    text = os.fspath(location).strip() if isinstance(location, str | os.PathLike) else ""
    if scheme := _POSTGRES.match(text):
        user = _IN_USER.match(_IN_SETTING.sub(r"\1", text))
        if user and re.search("[@/]", user[1][scheme.end() :] + user[2]):
            # libpq would take part of the password for a host, look it up and show it.
            raise InputError(f"{redact(text)}: in a user or password, write @ as %40 and / as %2F")
        return "postgresql://" + text[scheme.end() :]
    if not text or "\0" in text or _LOOKS_LIKE_SERVER.match(text):
        raise InputError(
            f"{redact(location)!r} is no place for a memory; "
            "give a file's path or postgresql://USER:PASSWORD@HOST/DATABASE"
        )
    return Path(os.path.realpath(os.path.expanduser(text)))
