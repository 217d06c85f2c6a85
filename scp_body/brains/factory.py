"""From what a user wrote to a brain."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scp_body.brains.base import Brain
from scp_body.brains.fallback import FallbackBrain
from scp_body.brains.function import ClassBrain, FunctionBrain
from scp_body.brains.vetting import VettedBrain
from scp_body.clock import REAL_CLOCK, Clock
from scp_body.errors import InputError, unknown

if TYPE_CHECKING:
    from scp_body.brains.settings import BrainSettings
    from scp_body.storage import Storage

PROVIDERS = {
    "ollama": "OllamaBrain",
    "openai": "OpenAIBrain",
    "anthropic": "AnthropicBrain",
    "bedrock": "BedrockBrain",
    "together": "TogetherBrain",
}


def provider_class(provider: str) -> Any:
    """The class for one of PROVIDERS. Its SDK is imported when it is built."""
    return getattr(importlib.import_module(f"scp_body.brains.providers.{provider}"), PROVIDERS[provider])


def split_spec(spec: str) -> tuple[str, str]:
    """The provider (or "python") and the rest. Raises InputError unless the form is right."""
    provider, _, rest = (part.strip() for part in spec.partition(":"))
    provider = provider.lower()
    if provider == "scripted":
        raise InputError("the scripted brain is an adapter's teacher, so only a scenario can name it")
    if provider not in (*PROVIDERS, "python"):
        raise InputError(
            f"a brain is PROVIDER:MODEL; {unknown('provider', provider, [*PROVIDERS, 'python'])}"
        )
    if not rest or (provider == "python" and ":" not in rest):
        form = "FILE:FUNCTION" if provider == "python" else "MODEL"
        raise InputError(f"the brain {spec!r} is incomplete; write {provider}:{form}")
    return provider, rest


def make_brain(
    spec: str | Brain | Callable[..., Any],
    *,
    settings: BrainSettings | None = None,
    storage: Storage | None = None,
    clock: Clock = REAL_CLOCK,
    folder: Path | None = None,
) -> Brain:
    """The brain for `provider:model`, `python:FILE:NAME` (FILE is under `folder`), a Brain or a function.

    No request is made here: `Brain.check` finds a missing key or server. A provider's brain that is
    already built keeps the settings and the storage that it was built with.
    """
    brain = _build(spec, settings, storage, clock, folder)
    if settings is None or settings.fallback is None or isinstance(brain, FallbackBrain):
        return brain
    return FallbackBrain(brain, _build(settings.fallback, settings.for_fallback(), storage, clock, folder))


def _build(
    spec: object, settings: BrainSettings | None, storage: Storage | None, clock: Clock, folder: Path | None
) -> Brain:
    name = ""
    if isinstance(spec, str):
        provider, rest = split_spec(spec)
        if provider != "python":
            return provider_class(provider)(rest, settings=settings, storage=storage, clock=clock)
        from scp_body.loading import load_object

        name, spec = f"python:{rest}", load_object(rest, folder or Path.cwd())
    if inspect.isclass(spec):
        spec = _instance(spec)
    if isinstance(spec, (VettedBrain, FallbackBrain)):
        return spec
    rate = settings.calls_per_minute if settings else None
    brain: FunctionBrain
    if isinstance(spec, Brain):
        brain = ClassBrain(spec, calls_per_minute=rate, clock=clock)
    elif callable(spec):
        brain = FunctionBrain(spec, name=name, calls_per_minute=rate, clock=clock)
    else:
        raise InputError(f"{name or 'the brain'} is {spec!r:.60}; give PROVIDER:MODEL, a function or a Brain")
    if settings and "timeout" in settings.model_fields_set:
        brain.timeout = settings.timeout
    return brain


def _instance(kind: type) -> object:
    try:
        return kind()
    except Exception as error:
        raise InputError(f"the brain {kind.__name__}() could not be built: {error}") from error
