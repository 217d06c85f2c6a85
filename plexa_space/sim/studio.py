"""The process that draws. It reads shots on its input and answers on its output; `views` starts it."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plexa_space.sim.shot import OF_DATA, Shot
from plexa_space.sim.views import FRAME_RATES, offscreen_backend

SIZE = (640, 360)
INK, RED, PAPER = (20, 24, 32), (205, 20, 20), (255, 255, 255)


class Stage:
    """A copy of the world's model, posed as in a shot. MuJoCo is imported once MUJOCO_GL is set."""

    def __init__(self, xml: str) -> None:
        import mujoco

        self.xml = xml
        self.model = mujoco.MjModel.from_xml_string(xml)
        self.model.vis.global_.offwidth, self.model.vis.global_.offheight = SIZE
        self.data = mujoco.MjData(self.model)
        self.camera = mujoco.MjvCamera()
        mujoco.mjv_defaultFreeCamera(self.model, self.camera)
        self._aimed: dict[str, Any] = {}
        self._renderer: Any = None

    def pose(self, shot: Shot) -> None:
        """The camera is moved only in what the world has changed, so that a person can move it too."""
        import mujoco

        for name, values in shot.arrays.items():
            getattr(self.data if name in OF_DATA else self.model, name)[:] = values
        for place in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
            place(self.model, self.data)
        for name, value in shot.camera.items():
            if self._aimed.get(name) != repr(value):
                self._aimed[name] = repr(value)
                setattr(self.camera, name, value)

    def draw(self, shot: Shot) -> Any:
        import mujoco
        from PIL import Image, ImageDraw, ImageFont

        self.pose(shot)
        if self._renderer is None:
            try:
                self._renderer = mujoco.Renderer(self.model, SIZE[1], SIZE[0])
            except Exception as error:
                raise RuntimeError(_no_opengl(error)) from None
        self._renderer.update_scene(self.data, self.camera)
        picture = Image.fromarray(self._renderer.render())
        pen, font = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(14)
        for place, anchor, text, ink in (
            ((10, 8), "la", shot.caption, INK),
            ((SIZE[0] - 10, 8), "ra", shot.alarm, RED),
        ):
            if text:
                left, top, right, bottom = pen.textbbox(place, text, anchor=anchor, font=font)
                pen.rectangle((left - 5, top - 5, right + 5, bottom + 5), (*PAPER, 215))
                pen.text(place, text, ink, anchor=anchor, font=font)
        return picture

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()


def _no_opengl(error: Exception) -> str:
    return f"MuJoCo cannot draw here ({error}). With no display it needs OSMesa: sudo apt install libosmesa6"


def _pictures(shots: Iterator[Shot]) -> Iterator[tuple[Shot, Any]]:
    os.environ.setdefault("MUJOCO_GL", offscreen_backend())
    try:
        import mujoco  # noqa: F401
    except Exception as error:
        raise RuntimeError(_no_opengl(error)) from None
    stage = None
    for shot in shots:
        if stage is None or stage.xml != shot.xml:
            if stage is not None:
                stage.close()
            stage = Stage(shot.xml)
        yield shot, stage.draw(shot)


def frames(shots: Iterator[Shot]) -> Iterator[bytes]:
    """A JPEG for each shot."""
    for _, picture in _pictures(shots):
        jpeg = io.BytesIO()
        picture.save(jpeg, "JPEG", quality=80)
        yield jpeg.getvalue()


def window(shots: Iterator[Shot]) -> Iterator[bytes]:
    """MuJoCo's viewer, until a person closes it."""
    import mujoco
    import mujoco.viewer

    first = next(shots, None)
    if first is None:
        return
    stage = Stage(first.xml)
    with mujoco.viewer.launch_passive(
        stage.model, stage.data, show_left_ui=False, show_right_ui=False
    ) as viewer:
        stage.camera = viewer.cam
        yield b""
        for shot in shots:
            if not viewer.is_running():
                return
            with viewer.lock():
                stage.pose(shot)
            viewer.set_texts(
                (None, mujoco.mjtGridPos.mjGRID_TOPLEFT, f"{shot.caption}\n{shot.alarm}".strip(), "")
            )
            viewer.sync()
            yield b""


def record(shots: Iterator[Shot], name: str) -> Iterator[bytes]:
    """The file is made elsewhere and put in place when whole, so a failure leaves an older one as it was."""
    file = Path(name)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / f"draft{file.suffix.lower()}"
        yield from (_still if draft.suffix == ".png" else _film)(shots, draft)
        if draft.exists():
            shutil.copyfile(draft, file)


def _still(shots: Iterator[Shot], file: Path) -> Iterator[bytes]:
    last = []
    for shot in shots:
        last = [shot]
        yield b""
    for _, picture in _pictures(iter(last)):
        picture.save(file)


def _film(shots: Iterator[Shot], file: Path) -> Iterator[bytes]:
    from imageio_ffmpeg import get_ffmpeg_exe

    def ffmpeg(*arguments: object) -> list[str]:
        return [get_ffmpeg_exe(), "-loglevel", "error", *map(str, arguments)]

    # A GIF's palette comes from all of its frames, so they are kept, without loss, until the end.
    gif = file.suffix == ".gif"
    film = file.with_suffix(".mov") if gif else file
    source = (
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        "{}x{}".format(*SIZE),
        "-r",
        FRAME_RATES[file.suffix],
    )
    coding: tuple[str, ...] = ("-c:v", "qtrle") if gif else ("-pix_fmt", "yuv420p")
    coding += ("-deadline", "realtime") if file.suffix == ".webm" else ()
    with subprocess.Popen(ffmpeg(*source, "-i", "-", *coding, film), stdin=subprocess.PIPE) as coder:
        assert coder.stdin
        for shot, picture in _pictures(shots):
            for _ in range(shot.frames):
                coder.stdin.write(picture.tobytes())
            yield b""
    if coder.returncode:
        raise RuntimeError(f"ffmpeg failed with status {coder.returncode}")
    if gif:
        palette = file.with_suffix(".png")
        subprocess.run(ffmpeg("-i", film, "-vf", "palettegen=128", palette), check=True)
        paint = "paletteuse=dither=none:diff_mode=rectangle"
        subprocess.run(ffmpeg("-i", film, "-i", palette, "-lavfi", paint, file), check=True)


def _shots() -> Iterator[Shot]:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(sys.stdin.buffer)


def main() -> None:
    # It ends when its input does. Ctrl-C must reach neither it nor ffmpeg, or a recording would be lost.
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
        os.nice(15)
    # What libraries print must not get among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    jobs: dict[str, Any] = {"window": window, "frames": frames, "record": record}

    def reply(value: bytes | str) -> None:
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(value, replies)
            replies.flush()

    try:
        for frame in jobs[sys.argv[1]](_shots(), *sys.argv[2:]):
            reply(frame)
        reply("")
    except Exception as error:
        reply(str(error) or repr(error))
    # OpenGL's contexts do not survive Python's teardown cleanly.
    os._exit(0)


if __name__ == "__main__":
    main()
