"""Control: every verb, by its name, over a running space or a stored memory."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, create_model

from plexa_space.control.client import Client, UnreachableError, from_json
from plexa_space.control.correcting import Correcting
from plexa_space.control.live import Live
from plexa_space.control.reading import Reading
from plexa_space.control.shapes import Data, to_json
from plexa_space.control.tasks import Tasks
from scp_body.errors import InputError, unknown
from scp_body.loading import validate
from scp_body.storage import Storage

if TYPE_CHECKING:
    from plexa_space.space import Space

FILE_VERBS = ("export", "import")
"""They name files of the space's machine, so only its own user may ask for them."""


class Control(Client):
    """Verbs run on the caller's thread and may read the storage: never call one on a tick.

    Without `live` it is of a stored memory, and closes the storage.
    """

    def __init__(self, storage: Storage, live: Live | None = None) -> None:
        self.where, self.running = live.space.name if live else storage.location, live is not None
        self._storage = storage
        self._live = live
        self._bodiless: Space | None = None
        tasks = Tasks(storage, self._tasks_in_use)
        groups: list[Any] = [
            Reading(storage, tasks, live.journal if live else None),
            Correcting(storage, tasks, self._space),
        ]
        self._verbs: dict[str, Callable[..., Data]] = {
            name.rstrip("_"): getattr(group, name)
            for group in filter(None, [*groups, live])
            for name in group.VERBS
        }

    def send(self, verb: str, arguments: Mapping[str, Any], timeout: float = 0.0) -> Data:
        return from_json(self.answer(verb, arguments))

    def answer(self, verb: str, arguments: Mapping[str, Any]) -> str:
        """The result as JSON. It is written only once, since ticks of this process wait meanwhile."""
        if verb not in self._verbs:
            if verb in Live.VERBS:
                raise UnreachableError(
                    f"`{verb}` needs a running system, and {self.where} is a stored memory"
                )
            raise InputError(unknown("verb", verb, self._verbs))
        method: Any = self._verbs[verb]
        return to_json(method(**dict(validate(_arguments_of(method.__func__), arguments, verb))))

    def close(self) -> None:
        if self._live:
            self._live.close()
            return
        if self._bodiless:
            self._bodiless.close()
        self._storage.close()

    def _space(self) -> Space:
        if self._live:
            return self._live.space
        if self._bodiless is None:
            from plexa_space.space import Space

            self._bodiless = Space(memory=self._storage)
        return self._bodiless

    def _tasks_in_use(self) -> dict[str, str]:
        bodies = self._live.stats()["bodies"] if self._live else {}
        return {
            name: body["task"]
            for name, body in bodies.items()
            if body["presence"] == "present" and "task" in body
        }


@functools.cache
def _arguments_of(function: Callable[..., Any]) -> type[BaseModel]:
    """A verb's signature is its contract."""
    hints = get_type_hints(function, include_extras=True)
    declared: Data = {
        name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]
    }
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **declared)
