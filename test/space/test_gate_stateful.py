"""No order of answers, approvals, stops and goal changes gets a refused action to a tool."""

import contextlib
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from support.bench import FAST, SLOW, Bench, Rover

from scp_body import InputError, Limit, ToolCall
from scp_body.brains.base import Thought
from scp_body.messages import ApprovalRequest, Command, Share, Verdict
from scp_body.records import Lesson, new_id

LEFT, RIGHT = (ToolCall("turn", {"side": side}) for side in ("left", "right"))
calls = st.sampled_from([SLOW, FAST, LEFT, LEFT, RIGHT, ToolCall("stop"), ToolCall("drive", {"speed": 3})])
TIME_LIMIT = 2.0


class Watched(Rover):
    """Judges each call as it arrives, by the test's own record and not by the gate's."""

    reflex_call = None

    def reflex(self, situation):
        return self.reflex_call

    def drive(self, speed: float):
        self.judge(ToolCall("drive", {"speed": speed}))

    def turn(self, side: str):
        self.judge(ToolCall("turn", {"side": side}))


class Machine(RuleBasedStateMachine):
    ran = Counter()  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.says, self.stopped, self.breaches, self.requests, self.valid, self.grants = (
            SLOW,
            False,
            [],
            [],
            {},
            [],
        )
        self.bench = Bench(self.think, delay=0.2)
        self.body = self.bench.add(
            cls=Watched,
            while_waiting="best_guess",
            needs_approval=["turn"],
            approval_timeout=TIME_LIMIT,
            limits=[Limit("drive", ranges={"speed": (0, 0.5)}, forbid_when={"gap": "< 1"})],
            guardrails=[lambda situation, decision: False if decision == RIGHT else None],
        )
        self.body.judge = self.judge
        self.body.listen(self.hear)

    def think(self, situation, question):
        return Thought(self.says) if question.asker else Thought(calls=(("watched", self.says),))

    def hear(self, message):
        if isinstance(message, ApprovalRequest):
            self.requests.append(message)
            self.valid[message.id] = self.bench.clock.now() + TIME_LIMIT

    def judge(self, call):
        self.ran[call.tool] += 1
        allowed = (call == SLOW and self.body.state["gap"] >= 1) or (call == LEFT and LEFT in self.grants)
        if self.stopped or not allowed:
            self.breaches.append(call)
        self.grants.clear()

    @rule(seconds=st.sampled_from([0.02, 0.3, 0.3, 2.5]), call=calls)
    def time_passes_and_the_brain_says(self, seconds, call):
        self.says = call
        self.bench.run(seconds)

    @rule(gap=st.sampled_from([0.5, 0.99, 1.0, 5.0, 9.0]))
    def the_world_moves(self, gap):
        self.body.set_state(gap=gap)

    @rule(call=st.none() | calls)
    def a_reflex_fires(self, call):
        self.body.reflex_call = call

    @rule(call=calls, way=st.sampled_from(["space", "service", "python", "peer", "rule", "cache"]))
    def a_call_comes(self, call, way):
        body, space, here = self.body, self.bench.space, dict(self.body.state)
        with contextlib.suppress(InputError):
            if way == "space":
                space.invoke("watched", call)
            elif way == "service":
                body.receive(Command(new_id(), "watched", call))
            elif way == "python":
                body.invoke_tool(call)
            elif way == "rule":
                space.teach("watched", {"when": {"gap": "> 8"}, "then": call})
            elif way == "cache":
                body.learn_from_brain(here, call)
            else:
                task = body.stats()["task"]
                body.receive(Share("watched", task, (Lesson(new_id(), task, here, call, "peer", 0.0),)))

    @rule(back=st.integers(1, 3), word=st.sampled_from(["approve", "approve", "deny", "edit"]), edit=calls)
    def a_person_speaks(self, back, word, edit):
        for request in self.requests[-back:][:1]:
            if self.valid.pop(request.id, -1) >= self.bench.clock.now() and word != "deny":
                self.grants = [edit if word == "edit" else request.call]
            self.body.receive(Verdict(request.id, "watched", word, edit if word == "edit" else None))
            self.grants = []

    @rule(gap=st.sampled_from([0.5, 5.0, 9.0]))
    def a_call_is_approved_as_soon_as_it_is_asked_for(self, gap):
        self.a_call_comes(LEFT, "service")
        self.the_world_moves(gap)
        self.a_person_speaks(1, "approve", LEFT)

    @rule(everywhere=st.booleans())
    def stop(self, everywhere):
        self.stopped = True
        self.valid.clear()
        (self.bench.space if everywhere else self.body).estop()

    @rule()
    def release(self):
        self.bench.space.release()
        self.stopped = False

    @rule(goal=st.sampled_from(["explore", "go home"]))
    def the_goal_changes(self, goal):
        if goal != self.bench.space.goal:
            self.valid.clear()
        self.bench.space.set_goal(goal)

    @invariant()
    def nothing_refused_has_run(self):
        assert self.breaches == []


def test_no_order_of_happenings_gets_a_refused_action_to_a_tool():
    from hypothesis.stateful import run_state_machine_as_test

    quick = settings(max_examples=80, stateful_step_count=40, derandomize=True, deadline=None, database=None)
    run_state_machine_as_test(Machine, settings=quick)
    assert Machine.ran["drive"], "allowed calls must have run, or this shows nothing"
    assert Machine.ran["turn"], "approved calls must have run, or this shows nothing"
