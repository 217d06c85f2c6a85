"""Reading the files that users hand us: text, YAML or JSON, and Python named as `FILE:NAME`."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from scp_body.errors import InputError, explain, unknown
from scp_body.json_text import RepeatedKeyError, parse_json

MAX_TEXT = 256 * 1024
"""Characters in a scenario, embodiment, prompt or rule."""
_NO_TEXT = re.compile("[\0\udc80-\udcff]")
"""A byte that is not UTF-8, or a NUL, as UTF-16 has."""

M = TypeVar("M", bound=BaseModel)


def path_in(folder: Path | None, given: str) -> Path:
    """A path as a user wrote it, relative to `folder` or else to the working folder."""
    if "\0" in given or len(given) > 1024 or re.search("[^/]{256}", given):
        raise InputError(f"{given!r:.60} is no path")
    return (folder or Path.cwd()) / os.path.expanduser(given)


def read_lines(path: Path, longest: int) -> Iterator[str]:
    """The lines of a UTF-8 file, each ending in a plain line feed, and of at most `longest` characters."""
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
                if ("\0" in line or not line.isascii()) and _NO_TEXT.search(line):
                    found = " (it holds a NUL, as UTF-16 does)" * ("\0" in line)
                    raise InputError(f"{path}, line {number}: not UTF-8 text{found}; save the file as UTF-8")
                if len(line) > longest:
                    raise InputError(
                        f"{path}, line {number}: longer than the limit of {longest:,} characters"
                    )
                yield line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    """A whole UTF-8 file of at most MAX_TEXT characters."""
    lines, size = [], 0
    for line in read_lines(path, MAX_TEXT):
        lines.append(line)
        if (size := size + len(line)) > MAX_TEXT:
            raise InputError(f"{path}: longer than the limit of {MAX_TEXT:,} characters")
    return "".join(lines)


def read_data(path: Path) -> Any:
    """What a JSON or YAML file holds."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    try:
        return parse_data(text, str(path), is_json=path.suffix.lower() == ".json")
    except RepeatedKeyError:
        parse_data(text.expandtabs(), str(path))  # JSON is YAML too, and that parser knows the line.
        raise


def parse_data(text: str, where: str, *, is_json: bool = False) -> Any:
    """Parse YAML 1.2 or JSON. A repeated key is an error, and each error begins with `where`."""
    try:
        if len(text) > MAX_TEXT:
            raise InputError(f"longer than the limit of {MAX_TEXT:,} characters")
        if is_json:
            return parse_json(text)
        from scp_body.yaml_text import parse_yaml

        return parse_yaml(text)
    except InputError as error:
        raise placed(error, where) from None


def placed(error: InputError, where: object) -> InputError:
    """The same error, after the name of the file or the value in which it was found."""
    return type(error)(f"{where}{',' if re.match('line [0-9]', str(error)) else ':'} {error}")


def validate(model: type[M], data: Any, where: str | Path) -> M:
    """Check `data` against a model. The error names `where`, the key, the valid choices and a file's line."""
    if not isinstance(data, Mapping):
        raise InputError(f"{where}: expected `key: value` settings, not {data!r:.60}")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        items = error.errors()
        stray = next((item["loc"] for item in items if item["type"] == "extra_forbidden"), None)
        if isinstance(where, Path) and where.is_file():
            from scp_body.yaml_text import line_of

            line = line_of(read_text(where), stray or items[0]["loc"])
            where = f"{where}, line {line}" if line else where
        if stray is None:
            raise InputError(f"{where}: {explain(error)}") from None
        *path, key = stray
        place = "".join(f"{part}: " for part in [where, ".".join(map(str, path))] if part)
        raise InputError(place + unknown("key", key, _keys_at(model, path))) from None


def flag_is_no_number(value: Any, check: Callable[[Any], Any]) -> Any:
    """A validator around any field. Pydantic alone would read `dashboard: true` as port 1."""
    checked = check(value)
    if isinstance(value, bool) and not isinstance(checked, bool):
        raise ValueError("give a number, not true or false")
    return checked


def _keys_at(model: type[BaseModel], path: list[str | int]) -> list[str]:
    for part in path:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if (
        typing.get_origin(annotation) is None
        and isinstance(annotation, type)
        and issubclass(annotation, BaseModel)
    ):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)


def load_module(path: Path) -> ModuleType:
    """Run a Python file, once in a process. It can import the files beside it."""
    path = path.resolve()
    name = f"plexa_{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: no such Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error
    return module


def load_object(reference: str, folder: Path | None = None) -> Any:
    """The function or class that `FILE:NAME` names. A relative FILE is looked for in `folder`."""
    file, _, name = reference.rpartition(":")
    if not file or not name:
        raise InputError(f"{reference!r} must have the form FILE:NAME, such as safety.py:keep_slow")
    module = load_module(path_in(folder, file))
    if not callable(getattr(module, name, None)):
        own = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise InputError(f"{file}: {unknown('function', name, own)}")
    return getattr(module, name)
