"""Where the scenarios that come with the package are."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def config_folder() -> Path:
    """Inside the package when it is installed, and beside it in a checkout."""
    installed = _PACKAGE / "config"
    return installed if installed.is_dir() else _PACKAGE.parent / "config"


def scenario_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(config_folder().glob("*.yaml"))}
