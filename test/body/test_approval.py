import pytest
from support.bench import FAST, SLOW, Bench, Rover

from scp_body import InputError, Limit, RefusedError, ToolCall
from scp_body.messages import ApprovalRequest
from scp_body.records import TrailEntry


def waiting_rover(**options):
    bench = Bench(delay=0.1)
    body = bench.add(needs_approval=["drive"], **options)
    bench.run(0.5)
    (request,) = bench.space.waiting()
    assert body.moves == []
    return bench, body, request


@pytest.mark.parametrize("word", [None, "no", "yes", 1, False, {"tool": "drive"}])
def test_only_a_plain_yes_approves(word):
    body = Rover(needs_approval=["drive"], approver=lambda request: word)
    with pytest.raises(RefusedError, match="denied"):
        body.invoke_tool(SLOW)
    assert body.calls == []


def test_an_approver_that_raises_or_is_missing_denies():
    for approver in (lambda request: 1 / 0, None):
        with pytest.raises(RefusedError, match="denied"):
            Rover(needs_approval=["drive"], approver=approver).invoke_tool(SLOW)


def test_an_approver_that_never_answers_denies_and_a_late_word_runs_nothing():
    bench, body, request = waiting_rover(approval_timeout=1)
    bench.run(1)
    assert "denied" in body.refusals
    with pytest.raises(InputError, match="unknown waiting call"):
        bench.space.approve(request.id)
    assert body.moves == []


def test_an_approval_is_good_for_one_use_cached_or_not():
    bench, body, request = waiting_rover()
    bench.space.approve(request.id)
    bench.run(3)
    assert body.moves == [SLOW]
    assert [request.source for request in bench.space.waiting()] == ["exact"]
    assert len(body._context.storage.load(TrailEntry, kind="approval")) == 1


def test_an_edit_passes_the_whole_gate_again():
    bench, body, request = waiting_rover(limits=[Limit("drive", ranges={"speed": (0, 0.5)})])
    bench.space.approve(request.id, "edit", FAST)
    bench.run(0.5)
    assert (body.moves, body.refusals) == ([], ["limit"])
    edit = ToolCall("drive", {"speed": 0.1})
    bench.space.approve(bench.space.waiting()[0].id, "edit", edit)
    assert body.moves == [edit]
    assert body.decided[-1].answer.source == "human"


def test_an_approver_cannot_change_the_call_behind_the_gates_back():
    def meddle(request):
        request.call.arguments["speed"] = 0.9
        return True

    body = Rover(needs_approval=["drive"], approver=meddle)
    body.invoke_tool("drive", speed=0.2)
    assert body.calls == [SLOW]


@pytest.mark.parametrize("happening", ["stop", "goal", "move"])
def test_an_approval_runs_nothing_after_a_stop_a_new_goal_or_a_move(happening):
    from scp_body.messages import Verdict

    bench, body, request = waiting_rover()
    if happening == "stop":
        body.estop()
        body.release()
    elif happening == "goal":
        bench.space.set_goal("go home")
    else:
        body.set_state(gap=0.2)
    body.receive(Verdict(request.id, body.name, "approve"))
    assert body.moves == []


def test_the_space_can_require_approval_by_confidence_also_of_local_answers():
    asked = []
    bench = Bench()
    bench.space.require_approval(below=1.0, approver=asked.append)
    body = bench.add()
    body.learn_from_brain({"gap": 5.0}, SLOW)
    confidence = body.decide_locally({"gap": 5.0}).confidence
    bench.run(0.5)
    assert confidence < 1
    assert (body.moves, [request.source for request in asked]) == ([], ["exact"])


def test_an_approval_runs_nothing_where_a_list_in_the_state_has_since_changed_in_place():
    bench, gaps = Bench(), [5.0, 5.0]
    body = bench.add(needs_approval=["drive"])
    body.set_state(gap=gaps)
    requests = []
    body.listen(lambda message: isinstance(message, ApprovalRequest) and requests.append(message))
    bench.run(1)
    gaps[:] = [0.1, 0.1]
    bench.space.approve(requests[0].id)
    bench.run(0.05)
    assert (body.moves, body.refusals) == ([], ["stale"])
