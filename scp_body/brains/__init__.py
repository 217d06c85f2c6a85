"""Brains: the five providers, and the user's own. Nothing heavy is imported until it is used."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from scp_body.brains.base import BodyView, Brain, BrainError, Question, Thought
from scp_body.brains.factory import PROVIDERS, make_brain, split_spec
from scp_body.brains.function import FunctionBrain
from scp_body.brains.tally import format_cost, money_saved

if TYPE_CHECKING:
    from scp_body.brains.llm import LLMBrain
    from scp_body.brains.providers.anthropic import AnthropicBrain
    from scp_body.brains.providers.bedrock import BedrockBrain
    from scp_body.brains.providers.ollama import OllamaBrain
    from scp_body.brains.providers.openai import OpenAIBrain
    from scp_body.brains.providers.together import TogetherBrain
    from scp_body.brains.settings import BrainSettings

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

_MODULES = {"BrainSettings": "settings", "LLMBrain": "llm"} | {
    name: f"providers.{provider}" for provider, name in PROVIDERS.items()
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
