"""A provider's replies as a standalone body meets them."""

from typing import Annotated, Literal

import pytest
from pydantic import Field
from support.providers import Fail, Say
from support.questions import GOOD, LEFT

from scp_body import SCPBody, tool
from scp_body.body import NoAnswerError

SITUATION = {"angle": -0.08}


class Cart(SCPBody):
    pushes = 0

    @tool
    def apply_force(
        self, direction: Literal["left", "right"], magnitude: Annotated[float, Field(ge=0, le=1)]
    ):
        """Push the cart."""
        self.pushes += 1


def test_a_good_reply_is_paid_for_once(provider, serve):
    server = serve(provider, GOOD)
    with Cart(brain=server.spec) as cart:
        answers = [cart.decide(SITUATION) for _ in range(2)]
    assert [(answer.decision, answer.source) for answer in answers] == [(LEFT, "brain"), (LEFT, "exact")]
    assert (answers[1].why.origin, len(server.requests)) == (server.spec, 1)


def test_no_bad_reply_moves_an_actuator_or_becomes_a_lesson(serve):
    hard = {"decision": {"tool": "apply_force", "arguments": {"direction": "left", "magnitude": 9}}}
    for reply in (hard, "", "Push left!", {"decision": "fly"}, Say(GOOD, stop="length"), Fail(500)):
        server = serve("openai", reply)
        with Cart(brain=server.spec) as cart:
            with pytest.raises(NoAnswerError):
                cart.decide(SITUATION)
            assert (cart.decide_locally(SITUATION), cart.pushes, len(server.requests)) == (None, 0, 3)
