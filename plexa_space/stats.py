"""A space's figures, as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from plexa_space.hub import Hub
from scp_body.brains import money_saved
from scp_body.messages import Status

TOTALS = ("decisions", "local", "guesses", "refused", "audits")


def space_stats(name: str, hub: Hub, newer: Mapping[str, Status]) -> dict[str, Any]:
    """Each body's figures are from its last status, or from the one in `newer`."""
    now = hub.clock.now()
    bodies: dict[str, dict[str, Any]] = {}
    sources: Counter[str] = Counter()
    for member in hub.roster.by_name.values():
        status = newer.get(member.name, member.status)
        presence = "left" if member.left else "present" if member.is_present(now) else "lost"
        stats: dict[str, Any] = (
            dict(status.stats) if status else dict.fromkeys((*TOTALS, "brain_calls", "tick_hz"), 0)
        )
        bodies[member.name] = stats | {
            "kind": member.manifest.kind,
            "presence": presence,
            "state": member.last_seen()[0],
        }
        sources.update(stats.get("sources", {}))
    totals = {key: sum(stats.get(key, 0) for stats in bodies.values()) for key in TOTALS}
    consultant, health = hub.counsel.consultant, hub.rules.storage.health()
    brain = consultant.brain.stats() if consultant.brain else {}
    return {
        "name": name,
        "goal": hub.counsel.goal,
        "stopped": hub.stopped,
        **totals,
        "local_share": totals["local"] / totals["decisions"] if totals["decisions"] else 0.0,
        "sources": dict(sources),
        **consultant.stats(),
        **hub.counsel.counts,
        "lateral_events": hub.lateral_events,
        "waiting_for_approval": len(hub.approvals.waiting),
        "brain": brain,
        "money_saved": money_saved(brain, totals["local"] - sources["reflex"]) if brain else None,
        "rules": hub.rules.stats(),
        "storage": hub.rules.storage.location,
        "storage_problem": "" if health.ok else health.sentence,
        "bodies": bodies,
    }
