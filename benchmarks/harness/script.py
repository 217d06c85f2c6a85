"""A benchmark script: its arguments, and its parts, each of which prints tables."""

from __future__ import annotations

import argparse
import importlib.util
import os
import random
import secrets
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
CHECKOUT = Path(__file__).resolve().parents[2]
FOLDER_VARIABLE = "ROS_HOME"
"""Names the part's own folder, for its processes too."""


class MissingError(Exception):
    """A part needs something that this machine lacks. It is left out, which is no failure."""


class Run(argparse.Namespace):
    """What a part is given: the arguments, a generator made from the seed, and an empty folder."""

    seed: int
    quick: bool
    originals: Path | None
    rng: random.Random
    folder: Path

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def sizes(self, usual: int, quick: int) -> tuple[int, ...]:
        """The usual size and ten times it, or else the one small size."""
        return (quick,) if self.quick else (usual, 10 * usual)


def common_arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default a new one")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    parser.add_argument("--originals", type=_originals, help="a folder with clones named SCP and plexa")
    parser.add_argument(
        "--domain",
        type=int,
        default=215 + os.getpid() % 17,
        help="the ROS domain; not the shell's, since this publishes /cmd_vel and releases stops",
    )
    return parser


def _originals(text: str) -> Path:
    folder = Path(text).expanduser().resolve()
    for clone in ("SCP", "plexa"):
        if not (folder / clone / "packages").is_dir():
            raise argparse.ArgumentTypeError(f"{folder} holds no clone named {clone}")
    return folder


def main(
    about: str | None,
    *parts: Callable[[Run], object],
    arguments: Callable[[argparse.ArgumentParser], object] | None = None,
) -> None:
    """Run the parts in turn, and go on after one that fails. `arguments` adds the script's own."""
    by_name = {part.__name__: part for part in parts}
    parser = common_arguments(about)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name), help="these parts")
    if arguments:
        arguments(parser)
    run = parser.parse_args(namespace=Run())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.update(
        ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        ROS_DOMAIN_ID=str(run.domain),
        OMP_NUM_THREADS="1",
        OPENBLAS_NUM_THREADS="1",
    )
    print(f"Seed {run.seed}.{' Quick sizes: the figures mean nothing.' * run.quick}", flush=True)
    if run.originals and not shutil.which("node"):
        left_out("the originals", "they need node on the PATH")
        run.originals = None
    failed = [name for name in run.only if not _run_part(by_name[name], run)]
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)


def _run_part(part: Callable[[Run], object], run: Run) -> bool:
    with tempfile.TemporaryDirectory(prefix="plexa-bench-") as folder:
        os.environ[FOLDER_VARIABLE] = folder
        run.folder, run.rng = Path(folder), random.Random(run.seed)
        try:
            part(run)
        except MissingError as error:
            left_out(part.__name__, str(error))
        except Exception:
            traceback.print_exc()
            for log in sorted(run.folder.glob("*.stderr")):
                if text := log.read_text(errors="replace")[-2000:]:
                    print(f"--- {log.name}\n{text}", file=sys.stderr)
            return False
    return True


def left_out(what: str, why: str) -> None:
    print(f"\nLeft out: {what}; {why}.", flush=True)


def installed(package: str) -> bool:
    """A folder of that name, such as the clone's scp_msgs, does not count."""
    spec = importlib.util.find_spec(package)
    return bool(spec and spec.origin)


def has_ros() -> bool:
    return installed("rclpy") and installed("scp_msgs")


def need(*packages: str) -> None:
    if missing := [package for package in packages if not installed(package)]:
        raise MissingError(f"it needs {' and '.join(missing)}, which `make setup` installs")


def need_ros() -> None:
    need("rclpy", "scp_msgs")


def import_from(folder: str) -> None:
    """Make a folder of the checkout importable: the tests' servers, or the examples."""
    sys.path.append(str(CHECKOUT / folder))
