"""What `plexa memory` prints for people."""

from __future__ import annotations

from plexa_space.cli.terminal import clock_time, say, table
from plexa_space.notation import Data, counted, spelled

SITUATION_WIDTH = 80


def show_list(found: Data) -> None:
    say(f"Rules: {len(found['rules'])} of {found['total_rules']:,}")
    if found["rules"]:
        table(
            ("id", "kind", "task", "origin", "confidence", "rule"),
            (
                (
                    rule["id"],
                    rule["kind"],
                    rule["task"] or "any",
                    rule["origin"],
                    f"{rule['confidence']:.2f}",
                    rule["text"],
                )
                for rule in found["rules"]
            ),
        )
    say("", f"Lessons: {len(found['lessons'])} of {found['total_lessons']:,}")
    _show_lessons(found["lessons"], SITUATION_WIDTH)


def _show_lessons(lessons: list[Data], width: int) -> None:
    rows = [
        (
            each["id"],
            each["task"],
            clock_time(each["created"]),
            each["origin"],
            each["text"],
            spelled(each["situation"], width),
        )
        for each in lessons
    ]
    if rows:
        table(("id", "task", "taught", "origin", "decision", "situation"), rows)


def show_why(found: Data) -> None:
    decision, rule, entry, outcome, call = (
        found[key] for key in ("decision", "rule", "entry", "outcome", "call")
    )
    facts = {
        "Decision": decision
        and f"{decision['text']} by {decision['body']} at {clock_time(decision['time'])}",
        "Source": decision and f"{decision['source']}, confidence {decision['confidence'] or 0:.2f}",
        "Why": decision and decision["why"],
        "Refused": decision and decision["refusal"] and decision["refusal"]["reason"],
        "Entry": entry and f"{entry['text']} ({entry['kind']}, {clock_time(entry['time'])})",
        "Situation": found["situation"] and spelled(found["situation"]),
        "Outcome": outcome and f"{outcome['text']} {'succeeded' if outcome['success'] else 'failed'}",
        "Rule": rule and f"{rule['text']}  [{rule['id']}]",
        "Meaning": rule and rule["spec"].get("explanation"),
        "Taught": rule
        and f"by {rule['origin']} at {clock_time(rule['created'])}, confidence {rule['confidence']:.2f}",
    }
    say(*(f"{label + ':':<11}{text}" for label, text in facts.items() if text))
    say(
        *(
            f"Forgotten: {each['id']} at {clock_time(each['time'])}: {each['reason']}"
            for each in found["removed"]
        )
    )
    if found["parts"]:
        say("")
        table(("indicator", "score"), ((part["label"], spelled(part["score"])) for part in found["parts"]))
    if found["lessons"]:
        say("")
        _show_lessons(found["lessons"], 0)
    if call:
        say("", f"Brain call: {call['text']} at {clock_time(call['time'])}  [{call['id']}]")
        for label in ("reason", "prompt", "reply"):
            if text := call.get(label):
                say(f"{label.capitalize()}:", *(f"  | {line}" for line in str(text).split("\n")))


def show_adoption(found: Data) -> None:
    held = f"{counted(found['lessons'], 'lesson')} and {counted(found['rules'], 'rule')}"
    say(f"From task {found['source']}, which has {held}, to task {found['target']} ({found['kind']}).", "")
    for change in found["differences"]:
        say(f"{change['part']}:")
        for sign, value in (("-", change["before"]), ("+", change["after"])):
            if value is not None:
                say(f"  {sign} {value if isinstance(value, str) and value else spelled(value)}")
    if found["dry_run"]:
        say("", "Nothing was changed. Without --dry-run they are adopted.")
    elif found["adopted"]:
        say("", f"Adopted {found['adopted']:,}. They must earn trust again on the new task.")
    else:
        say("", "Nothing was new to that task.")
