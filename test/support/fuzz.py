"""Random input for parsers. `PLEXA_FUZZ=100 pytest -k fuzz` tries a hundred times as much, on fresh seeds."""

import contextlib
import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from scp_body.errors import InputError

TIMES = int(os.environ.get("PLEXA_FUZZ", "1"))
fuzz = settings(
    max_examples=60 * TIMES,
    derandomize=TIMES == 1,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def texts(*pieces, most=12):
    """Text that is put together from a grammar's own pieces."""
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def data(*words):
    """Anything that JSON can hold. Its keys and text are mostly `words`."""
    text = st.sampled_from([*words, "", " ", "\0", "\ud800", "é", "x" * 300])
    scalars = st.sampled_from([None, True, False, 0, 1, -1, 0.5, 1e308, 10**400]) | st.floats() | text
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
        max_leaves=5,
    )


def places(whole):
    """Every container in `whole`, with each of its keys."""
    for key in list(whole) if isinstance(whole, dict) else range(len(whole)):
        yield whole, key
        if isinstance(whole[key], (dict, list)):
            yield from places(whole[key])


@st.composite
def damaged(draw, sample, *words):
    """`sample` with a few parts replaced, added or left out. Its own keys and values are used again."""
    whole = copy.deepcopy(sample)
    found = list(places(whole))
    own = {each for inside, key in found for each in (key, inside[key]) if isinstance(each, str)}
    words = sorted({*words, *own})
    for _ in range(draw(st.integers(1, 2))):
        inside, key = draw(st.sampled_from(found))
        how = draw(st.sampled_from(("replace", "replace", "add", "drop")))
        if isinstance(inside, dict) and how == "drop":
            inside.pop(key, None)
        else:
            key = draw(st.sampled_from(words)) if isinstance(inside, dict) and how == "add" else key
            inside[key] = draw(data(*words))
    return whole


@contextlib.contextmanager
def may_refuse(naming=""):
    """The one failure that is allowed: an InputError of readable length that holds `naming`."""
    try:
        yield
    except InputError as error:
        assert naming in str(error)
        assert 0 < len(str(error)) < 4000
