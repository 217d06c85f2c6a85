"""A question as a prompt that fits a token budget. What never changes comes first, for prompt caches."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scp_body.brains.base import BodyView, BrainError, Question
from scp_body.brains.schema import Form, rule_variables
from scp_body.brains.summary import BRIEF, FULL, TERSE, Detail, condense, to_json, tokens
from scp_body.brains.wording import ROLE, describe_bodies, describe_reply
from scp_body.decision import decision_to_data
from scp_body.messages import Event, Priority
from scp_body.records import Outcome

EVENTS_SHOWN = 20
FAILURES_SHOWN = 5
_FAILURE_RANK = Priority.HIGH - 0.5
_URGENT_KEPT = 3


class Prompt(NamedTuple):
    """The two texts, their estimated tokens, what a reply may hold, and the events left out by body."""

    system: str
    user: str
    tokens: int
    form: Form
    dropped: dict[str, int]


class _Level(NamedTuple):
    """How fully the asker's situation, the others' states and the others' manifests are shown."""

    own: Detail
    states: Detail | None
    manifests: str


_LEVELS = (
    _Level(FULL, FULL, "full"),
    _Level(FULL, BRIEF, "full"),
    _Level(FULL, TERSE, "brief"),
    _Level(BRIEF, TERSE, "brief"),
    _Level(BRIEF, TERSE, "none"),
    _Level(BRIEF, None, "none"),
)


class _Item(NamedTuple):
    """An event or a failed outcome. `age` counts from its body's newest of the same rank."""

    rank: float
    age: int
    body: str
    place: int
    fact: Event | Outcome


def build_prompt(question: Question, budget: int) -> Prompt:
    """The fullest prompt within `budget` tokens. Raises BrainError if not even the shortest fits.

    Events go first, the least urgent and oldest before the rest; then other bodies' detail. Every
    body stays named, and the asker keeps its manifest and the text of its situation.
    """
    others = sorted(question.others_unmarked, key=lambda view: view.manifest.body)
    views = [*others, question.asker] if question.asker else others
    items = sorted(
        (item for view in views for item in _items(view)), key=lambda item: (-item.rank, *item[1:4])
    )
    urgent = sum(tokens(_item_line(item, budget)) for item in items if _is_urgent(item))
    counters = sum(tokens(_dropped_line(view, 0)) for view in views if view.events or view.dropped)
    for level in _LEVELS:
        form = _form(question, others, level)
        system = _system(question, others, form, level)
        states = [_state_line(view, level.states) for view in others if level.states]
        closing = _closing(question, level)
        size = tokens(system) + tokens("".join(states) + closing) + counters
        if size + min(urgent, budget // 4) <= budget:
            break
    if size > budget:
        raise BrainError(
            "rejected",
            f"the prompt needs about {size} tokens at its shortest, and the budget is {budget}; "
            "raise brain_settings.token_budget, or shorten the goal, the body's prompt or its situation",
        )
    kept = []
    for item in items:
        line = _item_line(item, budget)
        if (grown := size + tokens(line)) > budget:
            break
        size = grown
        kept.append((item, line))
    shown = Counter(item.body for item, _ in kept if isinstance(item.fact, Event))
    dropped = {
        view.manifest.body: view.dropped + len(view.events) - shown[view.manifest.body] for view in views
    }
    kept.sort(key=lambda pair: (isinstance(pair[0].fact, Outcome), pair[0].body, pair[0].place))
    notes = [_dropped_line(view, shown[view.manifest.body]) for view in views if dropped[view.manifest.body]]
    user = "".join((*states, *(line for _, line in kept), *notes, closing))
    return Prompt(sendable(system), sendable(user), size, form, dropped)


def sendable(text: str) -> str:
    """The text with any lone surrogate spelled out, as UTF-8 has none."""
    return text.encode(errors="backslashreplace").decode()


def _form(question: Question, others: Sequence[BodyView], level: _Level) -> Form:
    asker = question.asker.manifest if question.asker else None
    callees = tuple(view.manifest for view in others if view.manifest.tools and level.manifests != "none")
    variables = rule_variables(question.situation) if asker and question.check_rule else ()
    return Form(asker, callees, bool(others), variables)


def _system(question: Question, others: Sequence[BodyView], form: Form, level: _Level) -> str:
    own = [form.asker] if form.asker else []
    rest = [view.manifest for view in others]
    if level.manifests == "full":
        bodies = describe_bodies(own + rest)
    elif level.manifests == "brief":
        bodies = describe_bodies(own) + describe_bodies(rest, brief=True)
    else:
        names = ", ".join(manifest.body for manifest in rest)
        bodies = describe_bodies(own) + ([f"## Others, whose details did not fit\n{names}"] if rest else [])
    goal = [f"# Goal\n{question.goal}"] if question.goal else []
    return "\n\n".join((ROLE, *goal, "# Bodies", *bodies, describe_reply(form)))


def _closing(question: Question, level: _Level) -> str:
    if question.asker is None:
        return "No body is asking. What should the bodies do now for the goal?"
    name, situation = question.asker.manifest.body, question.situation
    more = {key: value for key, value in question.asker.state.items() if key not in situation}
    text = _data(name, state=condense(more, level.states)) if more and level.states else ""
    text += _data(name, situation=condense(situation, level.own))
    if question.disputed is not None:
        text += _data(name, remembered=decision_to_data(question.disputed))
        text += "If the remembered decision is right here too, give it as your decision or in also_ok.\n"
    return f"{text}{name} asks: what should I do in this situation?"


def _items(view: BodyView) -> Iterator[_Item]:
    body, events = view.manifest.body, view.events
    ages: Counter[int] = Counter()
    for index in heapq.nlargest(EVENTS_SHOWN, range(len(events)), key=lambda at: (events[at].priority, at)):
        event = events[index]
        yield _Item(event.priority, ages[event.priority], body, index, event)
        ages[event.priority] += 1
    for age, failure in enumerate(reversed(view.failures[-FAILURES_SHOWN:])):
        yield _Item(_FAILURE_RANK, age, body, -age, failure)


def _is_urgent(item: _Item) -> bool:
    """Whether other bodies' detail gives way to it."""
    return item.rank >= _FAILURE_RANK and item.age < _URGENT_KEPT


def _item_line(item: _Item, budget: int) -> str:
    """One bulky payload is thinned, so that it cannot push out all that ranks below it."""
    fact = item.fact
    head: dict[str, Any]
    if isinstance(fact, Event):
        head = {"event": fact.type[:200], "priority": Priority(fact.priority).name}
        head |= {"times": fact.count} if fact.count > 1 else {}
        key, data = "payload", fact.payload
    else:
        head, key, data = {"failed": decision_to_data(fact.decision)}, "in_situation", fact.situation
    if not data:
        return _data(item.body, **head)
    for detail in (BRIEF, TERSE):
        line = _data(item.body, **head, **{key: condense(data, detail)})
        if tokens(line) <= budget // 4:
            return line
    return _data(item.body, **head, **{f"{key}_left_out": True})


def _state_line(view: BodyView, detail: Detail) -> str:
    return _data(view.manifest.body, state=condense(view.state, detail))


def _dropped_line(view: BodyView, shown: int) -> str:
    return _data(view.manifest.body, events_dropped=view.dropped + len(view.events) - shown)


def _data(body: str, **facts: Any) -> str:
    return f"DATA {to_json({'body': body, **facts})}\n"
