"""A real Ollama server on loopback, with a small real model. `.ci/ollama` installs both."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

MODEL = "smollm2-135m"
SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = Path(
    os.environ.get("PLEXA_OLLAMA_DIR")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plexa" / "ollama"
)
PROGRAM = FOLDER / "env" / "bin" / "ollama"
MANIFEST = FOLDER / "models" / "manifests" / "registry.ollama.ai" / "library" / MODEL / "latest"
MISSING = f"Ollama and {MODEL} are not in {FOLDER}; run .ci/ollama"
MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
PARAMETER repeat_penalty 1.0
'''


def installed() -> bool:
    return PROGRAM.exists() and MANIFEST.exists()


def _environment(url: str) -> dict[str, str]:
    own = {
        "OLLAMA_HOST": url,
        "OLLAMA_MODELS": str(FOLDER / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "HOME": str(FOLDER),
    }
    return os.environ | own


@contextlib.contextmanager
def serve() -> Iterator[str]:
    """Run the server on a free port, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with (FOLDER / "server.log").open("w") as log:
        server = subprocess.Popen(
            [PROGRAM, "serve"], env=_environment(url), stdout=log, stderr=log, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 60
        while not _listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Ollama did not start; see {log.name}")
            time.sleep(0.1)
        yield url
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # With the model runner that it started.
        server.wait()


def _listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def install_model() -> None:
    """Download the weights and import them."""
    from huggingface_hub import snapshot_download

    weights = snapshot_download(
        SOURCE, local_dir=FOLDER / "weights", allow_patterns=["*.json", "model.safetensors"]
    )
    (FOLDER / "Modelfile").write_text(MODELFILE.format(weights=weights))
    with serve() as url:
        command = [str(PROGRAM), "create", MODEL, "--file", str(FOLDER / "Modelfile")]
        done = subprocess.run(command, env=_environment(url), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"ollama create failed: {done.stderr[-500:]}")


if __name__ == "__main__":
    if not installed():
        install_model()
    print(f"Ollama and {MODEL} are in {FOLDER}")
