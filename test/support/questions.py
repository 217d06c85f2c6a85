"""Bodies and questions for tests of brains."""

from scp_body.brains import BodyView, BrainError, Question
from scp_body.decision import ToolCall
from scp_body.messages import Manifest, ToolSpec
from scp_body.rules import parse_rule
from scp_body.situation import Feature
from scp_body.tools import spec_from_parameters

PUSH = spec_from_parameters(
    "apply_force",
    "Push the cart.",
    {
        "direction": {"type": "string", "enum": ["left", "right"], "required": True},
        "magnitude": {"type": "number", "min": 0, "max": 1, "required": True},
    },
)
GRAB = spec_from_parameters(
    "grab",
    "Pick an item up.",
    {"item": {"type": "integer", "min": 0, "max": 9, "required": True}, "gently": {"type": "boolean"}},
)
HOLD = ToolSpec("hold", "Apply no force.")
CART = Manifest(
    "cart",
    "cartpole",
    prompt="Push toward the side that the pole leans to. A positive angle leans right.",
    tools=(PUSH, HOLD),
    features=(Feature("angle", (-0.4, 0.4), unit="rad"), Feature("x", (-2.4, 2.4), unit="m")),
    safe_tool="hold",
)
ARM = Manifest("arm", "arm", tools=(GRAB, HOLD), safe_tool="hold")
GUARD = Manifest("guard", "guard", prompt='Answer "allow" or "block" for each request.')
GOAL = "Keep the pole upright and the cart near the centre."

LEFT = ToolCall("apply_force", {"direction": "left", "magnitude": 0.4})
LEFT_DATA = {"tool": LEFT.tool, "arguments": dict(LEFT.arguments)}
GOOD = {"reason": "It leans left.", "decision": LEFT_DATA, "also_ok": []}


def question(manifest=CART, situation=None, others=(), *, rules=False, disputed=None, **view):
    """A question from one body. `view` holds further fields of its BodyView."""
    situation = {"angle": -0.08, "x": 0.5} if situation is None else situation
    check_rule = (lambda spec: parse_rule(spec, situation)) if rules else None
    return Question(GOAL, BodyView(manifest, situation, **view), situation, others, disputed, check_rule)


def failure(brain, asked=None):
    """The error that asking raises."""
    try:
        thought = brain.ask(asked or question())
    except BrainError as error:
        return error
    raise AssertionError(f"it answered: {thought}")
