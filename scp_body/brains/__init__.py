"""Brains: the five providers, and the user's own. Nothing heavy is imported until it is used.

A question's way through a language model, which `llm` leads:
    prompt      the question within a token budget, from `wording` (what never changes) and `summary` (data)
    formats     how the reply is held to its `schema`
    ledger      the caps on spend and on `rate`, at `prices`
    providers   one `request` to one server; `endpoint` words its errors, and `backoff` pauses after them
    reply       what the model wrote, as a Thought, with `lenient` JSON and a rule in `teaching`'s form
    vetting     whether that may be acted on; this holds for a user's `function` too
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from scp_body.lazy import on_first_use

if TYPE_CHECKING:
    from scp_body.brains.base import BodyView, Brain, BrainError, Question, Thought
    from scp_body.brains.factory import make_brain, split_spec
    from scp_body.brains.function import FunctionBrain
    from scp_body.brains.llm import LLMBrain
    from scp_body.brains.providers.anthropic import AnthropicBrain
    from scp_body.brains.providers.bedrock import BedrockBrain
    from scp_body.brains.providers.ollama import OllamaBrain
    from scp_body.brains.providers.openai import OpenAIBrain
    from scp_body.brains.providers.together import TogetherBrain
    from scp_body.brains.settings import BrainSettings
    from scp_body.brains.tally import format_cost, money_saved

__all__ = [
    "AnthropicBrain",
    "BedrockBrain",
    "BodyView",
    "Brain",
    "BrainError",
    "BrainSettings",
    "FunctionBrain",
    "LLMBrain",
    "OllamaBrain",
    "OpenAIBrain",
    "Question",
    "Thought",
    "TogetherBrain",
    "format_cost",
    "make_brain",
    "money_saved",
    "split_spec",
]
__getattr__ = on_first_use(
    __name__,
    {
        "AnthropicBrain": "providers.anthropic",
        "BedrockBrain": "providers.bedrock",
        "BodyView": "base",
        "Brain": "base",
        "BrainError": "base",
        "BrainSettings": "settings",
        "FunctionBrain": "function",
        "LLMBrain": "llm",
        "OllamaBrain": "providers.ollama",
        "OpenAIBrain": "providers.openai",
        "Question": "base",
        "Thought": "base",
        "TogetherBrain": "providers.together",
        "format_cost": "tally",
        "make_brain": "factory",
        "money_saved": "tally",
        "split_spec": "factory",
    },
)
