import json

import pytest

from scp_body import InputError
from scp_body.json_text import MAX_BYTES, MAX_DEPTH, parse_message
from scp_body.transports.listening import ListenRules

OWN = {"host": "127.0.0.1:8101"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "robot.example"])
def test_listening_beyond_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="PLEXA_TOKEN"):
        ListenRules(host)
    assert "sesame" not in repr(ListenRules(host, "sesame"))


@pytest.mark.parametrize("host", ["127.0.0.1:8101", "localhost", "LOCALHOST:1", "[::1]:8101"])
def test_a_loopback_name_is_let_in(host):
    assert ListenRules().refusal({"host": host}) is None


@pytest.mark.parametrize(
    "host",
    ["", "other.example", "localhost.other.example", "127.0.0.1.other.example", "192.0.2.7", "a@localhost"],
)
def test_a_foreign_host_is_refused(host):
    assert ListenRules().refusal({"host": host})[0] == 403


def test_a_wide_server_goes_by_addresses_and_by_the_names_given():
    rules, bearer = (
        ListenRules("0.0.0.0", "sesame", hosts="Robot.example"),
        {"authorization": "Bearer sesame"},
    )
    assert rules.refusal({"host": "192.0.2.7:80", **bearer}) is None
    assert rules.refusal({"host": "robot.example:80", **bearer}) is None
    assert rules.refusal({"host": "other.example", **bearer})[0] == 403


@pytest.mark.parametrize("origin", ["http://other.example", "null", "", "http://127.0.0.1:9999"])
def test_a_foreign_origin_is_refused(origin):
    assert ListenRules().refusal({**OWN, "origin": origin})[0] == 403


def test_its_own_and_the_listed_origins_are_let_in():
    rules = ListenRules(origins=["http://localhost:5173/"])
    assert rules.refusal({**OWN, "origin": "http://127.0.0.1:8101"}) is None
    assert rules.refusal({**OWN, "origin": "http://localhost:5173", "sec-fetch-site": "cross-site"}) is None


def test_another_sites_image_is_refused_though_it_names_no_origin():
    assert ListenRules().refusal({**OWN, "sec-fetch-site": "cross-site"})[0] == 403
    assert ListenRules().refusal({**OWN, "sec-fetch-site": "none"}) is None


def test_the_token_must_match():
    rules = ListenRules(token="sesame")
    for wrong in ("", "Bearer ", "Bearer sesam", "Bearer sésame", "Basic sesame"):
        assert rules.refusal({**OWN, "authorization": wrong})[0] == 401
    assert rules.refusal({**OWN, "authorization": "bearer sesame"}) is None
    assert rules.refusal(OWN, token="sesame") is None


def test_depth_is_limited_exactly():
    assert parse_message("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    for depth in (MAX_DEPTH + 1, 100_000):
        with pytest.raises(InputError, match=f"deeper than the limit of {MAX_DEPTH}"):
            parse_message("[" * depth + "]" * depth)
    assert parse_message(json.dumps("[" * 100)) == "[" * 100


def test_size_is_limited_exactly():
    assert parse_message(json.dumps("x" * (MAX_BYTES - 2)))
    with pytest.raises(InputError, match="longer than the limit"):
        parse_message(json.dumps("x" * (MAX_BYTES - 1)))


@pytest.mark.parametrize("text", [b"", b"{", b"\xff\xfe", b'"\\ud800"', b"1" * 10_000])
def test_what_is_no_json_is_said_to_be_so(text):
    with pytest.raises(InputError, match="not JSON"):
        parse_message(text)


def test_a_byte_order_mark_makes_no_difference():
    assert parse_message(b'\xef\xbb\xbf{"a": 1}\r\n') == {"a": 1}
