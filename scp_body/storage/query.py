"""A caller's filters, checked."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import Any

from scp_body.errors import InputError, unknown
from scp_body.storage.backend import Query
from scp_body.storage.columns import Kind
from scp_body.storage.tables import Table, table_of


def build_query(
    record_type: type,
    *,
    since: float | None = None,
    ids: Iterable[str] | None = None,
    limit: int | None = None,
    offset: int = 0,
    newest_first: bool = False,
    **equal: Any,
) -> Query:
    """Each field in `equal` must hold that value, or one of a list of them."""
    table = table_of(record_type)
    if ids is not None:
        equal["id"] = ids
    among = {}
    for name, wanted in equal.items():
        plain_column(table, name)
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        among[name] = [table.cell(name, value) for value in (wanted if several else [wanted])]
    if since is not None:
        if table.time is None:
            raise InputError(f"a {table.record.__name__} has no time, so `since` cannot apply")
        since = table.cell(table.time, since)
    limit = None if limit is None else whole("limit", limit)
    return Query(table, among, since, limit, whole("offset", offset), newest_first)


def plain_column(table: Table, name: str) -> Kind:
    """The kind of a column that can be compared: a text, whole number or boolean."""
    plain = {key: kind for key, kind in table.columns.items() if kind.sql not in ("json", "float8")}
    if name not in plain:
        raise InputError(unknown(f"{table.record.__name__} field to filter by", name, plain))
    return plain[name]


def whole(name: str, value: Any, least: int = 0) -> int:
    """A setting that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= 2**62:
        raise InputError(f"{name} is {value!r:.40}; give a whole number from {least} up")
    return int(value)
