"""Reading the files that users hand us: text, YAML or JSON, and Python named as `FILE:NAME`."""

from __future__ import annotations

import hashlib
import importlib.util
import json
import sys
import typing
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from scp_body.errors import InputError, explain, unknown

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

M = TypeVar("M", bound=BaseModel)


def read_text(path: Path) -> str:
    """A UTF-8 file of at most MAX_BYTES, with its line ends made plain."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1024} KiB")
    return text


def read_data(path: Path) -> Any:
    """What a JSON or YAML file holds. A repeated key is an error."""
    return parse_data(read_text(path), str(path), is_json=path.suffix.lower() == ".json")


def parse_data(text: str, where: str, *, is_json: bool = False) -> Any:
    """Parse JSON, or YAML 1.2: there `on` and `no` are words, and `1e-3` is a number."""
    from ruamel.yaml import YAML, YAMLError

    try:
        if is_json:
            data = json.loads(text, object_pairs_hook=_without_repeats)
        else:
            reader = YAML(typ="safe", pure=True)
            _check_nesting(reader.scan(text))
            data = YAML(typ="safe", pure=True).load(text)
        _check_size(data)
    except RecursionError:
        raise InputError(f"{where}: nested deeper than the limit of {MAX_DEPTH}") from None
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        # The values of a repeated key are left out: one may hold a password.
        problem = problem and problem.partition(" with value ")[0]
        raise InputError(f"{where}{f', line {mark.line + 1}' if mark else ''}: {problem or error}") from None
    except (ValueError, TypeError, LookupError, AssertionError) as error:
        raise InputError(f"{where}: {error}") from None
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"found duplicate key {key!r}")
        found[key] = value
    return found


def _check_nesting(tokens: Any) -> None:
    """Stop at the first token too deep: scanning deep YAML takes quadratic time."""
    depth = 0
    for token in tokens:
        name = type(token).__name__
        if name.startswith(("Flow", "Block")):
            depth += name.endswith("StartToken") - name.endswith("EndToken")
        if depth > MAX_DEPTH:
            raise RecursionError


def _check_size(data: Any) -> None:
    """Count values as a reader would meet them, since YAML aliases can multiply a small file."""
    stack, seen = [(data, 0)], 0
    while stack:
        value, depth = stack.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(value, (dict, list)):
            seen += len(value)
            if seen > MAX_VALUES:
                raise ValueError(f"holds more than the limit of {MAX_VALUES:,} values")
            stack.extend((item, depth + 1) for item in (value.values() if isinstance(value, dict) else value))


def validate(model: type[M], data: Any, where: str) -> M:
    """Check `data` against a model. The error names `where`, the key, and the valid choices."""
    if not isinstance(data, Mapping):
        raise InputError(f"{where}: expected `key: value` settings, not {data!r:.60}")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        for item in error.errors():
            if item["type"] == "extra_forbidden":
                *path, key = item["loc"]
                place = "".join(f"{part}: " for part in [where, ".".join(map(str, path))] if part)
                raise InputError(place + unknown("key", key, _keys_at(model, path))) from None
        raise InputError(f"{where}: {explain(error)}") from None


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
    module = load_module((folder or Path.cwd()) / Path(file).expanduser())
    if not callable(getattr(module, name, None)):
        own = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise InputError(f"{file}: {unknown('function', name, own)}")
    return getattr(module, name)
