"""A subclass's own tools and attributes may be named like SCPBody's."""

import pytest

from plexa_space import Space
from scp_body import InputError, SCPBody, tool


class Gripper(SCPBody):
    def __init__(self, **options):
        super().__init__(**options)
        self.calls, self.closed, self.stopped, self.mode = [], True, False, "soft"

    @tool(safe=True)
    def halt(self) -> None:
        """Stop moving."""
        self.stopped = True
        self.calls.append("halt")

    @tool
    def release(self) -> None:
        """Let go."""
        self.calls.append("release")

    @tool(name="close")
    def grip(self) -> None:
        """Close the fingers."""
        self.calls.append("close")


def test_tools_named_halt_and_release_run_only_through_the_gate():
    with Space() as space:
        body = space.add_body(Gripper())
        space.estop()
        assert not space.invoke("gripper", "release").result(10).ok
        space.release()
        assert "release" not in body.calls
        body.invoke_tool("release")
        body.shut_gate()
        assert body.calls[-2:] == ["release", "halt"]


def test_attributes_of_its_own_do_not_end_a_body():
    with Gripper() as body:
        body.run(0.01)
        assert body.stats()["ticks"] > 0
        assert (body.closed, body.stopped, body.mode) == (True, True, "soft")


def test_a_tool_can_have_another_name_than_its_method():
    with Gripper() as body:
        body.invoke_tool("close")
    assert body.calls == ["close", "halt"]


@pytest.mark.parametrize("name", ["close", "run", "report", "estop", "reflex"])
def test_a_tool_that_would_hide_a_needed_method_is_refused(name):
    with pytest.raises(InputError, match=rf'@tool\(name="{name}"\)'):
        type("Arm", (SCPBody,), {name: tool(lambda self: None)})()
