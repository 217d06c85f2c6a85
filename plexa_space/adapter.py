"""An adapter: a folder with an embodiment and a prompt, and perhaps a muscle, a teacher and a world."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scp_body.bindings import Embodiment, load_embodiment
from scp_body.errors import InputError, unknown
from scp_body.loading import load_module, load_object, path_in, read_text

if TYPE_CHECKING:
    from scp_body.bindings import Muscle

SHIPPED = Path(__file__).resolve().parent / "adapters"
ENTRY_POINTS = "plexa.adapters"
"""The group in which a user's package names its adapters, as `NAME = package.folder`."""
EMBODIMENTS = ("embodiment.json", "embodiment.yaml", "embodiment.yml")


@dataclass(frozen=True, slots=True)
class Adapter:
    """`file` is the embodiment's. No Python of the folder runs before `build` or `teacher`."""

    file: Path
    embodiment: Embodiment

    @property
    def name(self) -> str:
        """The kind of its bodies."""
        return self.embodiment.name

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def has_world(self) -> bool:
        return (self.folder / "world.py").is_file()

    def teacher(self) -> Callable[..., Any] | None:
        """The function `teach` of teacher.py, if there is such a file."""
        file = self._optional("teacher.py")
        return load_object(f"{file}:teach") if file else None

    def build(self, name: str = "", **options: Any) -> Muscle:
        """A body of this kind. `options` are those of SCPBody."""
        muscle = self._muscle()
        if prompt := self._optional("system-prompt.md"):
            options.setdefault("prompt", read_text(prompt).strip())
        try:
            return muscle(name=name, embodiment=self.embodiment, **options)
        except InputError as error:
            raise InputError(f"{self.file}: {error}") from error
        except TypeError as error:
            raise InputError(
                f"{self.folder / 'muscle.py'}: {error}; an `__init__` must take **options and pass them on"
            ) from error

    def _muscle(self) -> type[Muscle]:
        """The body class of muscle.py from which no other there derives."""
        from scp_body.bindings import Muscle  # Only a body's own process needs these, and they are slow.
        from scp_body.body import SCPBody

        if not (file := self._optional("muscle.py")):
            return Muscle
        body = class_in(file, Muscle, SCPBody)
        return body if issubclass(body, Muscle) else type(body.__name__, (body, Muscle), {})

    def _optional(self, name: str) -> Path | None:
        """A file that may be absent. One that is nearly so named, as by Notepad, must not be passed over."""
        if (self.folder / name).exists():
            return self.folder / name
        for file in self.folder.iterdir():
            if re.sub("[_ ]", "-", file.name.lower()) in (name, f"{name}.txt"):
                raise InputError(f"{file} is not read under that name; rename it to {name}")
        return None


def class_in(file: Path, *bases: type) -> Any:
    """The one class of a file that derives from one of `bases`, and from which no other there derives."""
    classes = {each for each in vars(load_module(file)).values() if isinstance(each, type)}
    derived = {each for each in classes if issubclass(each, bases)} - set(bases)
    last = [each for each in derived if not any(each in other.__mro__[1:] for other in derived)]
    if len(last) != 1:
        wanted = " or ".join(base.__name__ for base in bases)
        found = " and ".join(sorted(each.__name__ for each in last)) or "none"
        raise InputError(f"{file} must hold one class that derives from {wanted}; it has {found}")
    return last[0]


def find_adapter(reference: str, folder: Path | None = None) -> Adapter:
    """A folder or embodiment file, relative to `folder`; else a shipped or installed adapter's name."""
    path = path_in(folder, reference)
    if path.is_file() and path.suffix.lower() in (".json", ".yaml", ".yml"):
        return _load(path)
    for place in (path, SHIPPED / reference) if reference.isidentifier() else (path,):
        if file := _embodiment_in(place):
            return _load(file)
    installed = {each.name: each.module for each in entry_points(group=ENTRY_POINTS)}
    if reference in installed:
        path = _package_folder(reference, installed[reference])
        if file := _embodiment_in(path):
            return _load(file)
    if path.is_file():
        raise InputError(f"{path} is no embodiment; name an adapter's folder, or a .yaml or .json file")
    if path.is_dir():
        raise InputError(f"{path} has no embodiment.yaml or embodiment.json")
    shipped = [file.parent.name for file in SHIPPED.glob("*/embodiment.*")]
    raise InputError(f"{path} is no folder, and an {unknown('adapter', reference, [*shipped, *installed])}")


def _load(file: Path) -> Adapter:
    return Adapter(file.resolve(), load_embodiment(file))


def _embodiment_in(folder: Path) -> Path | None:
    files = [folder / name for name in EMBODIMENTS if (folder / name).is_file()]
    if len(files) > 1:
        raise InputError(f"{folder} has both {files[0].name} and {files[1].name}; keep one")
    return files[0] if files else None


def _package_folder(name: str, package: str) -> Path:
    try:
        spec = importlib.util.find_spec(package)
    except ImportError:
        spec = None
    if spec is None or not spec.submodule_search_locations:
        raise InputError(
            f"the entry point of the adapter {name} names {package}, which is no installed package"
        )
    return Path(next(iter(spec.submodule_search_locations)))
