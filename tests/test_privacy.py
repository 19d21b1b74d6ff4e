"""The product talks to no one whom the user did not name."""

import os
import re
import shutil
import subprocess
import sys

import httpx
import psutil

from benchmarks.common import COMMAND, eventually
from tests.helpers import SAMPLES, copy_samples, free_port, need

CALLER = """
import subprocess, sys, textuality
textuality.read(sys.argv[1] + "/meme.jpg")
subprocess.run(sys.argv[2:], check=True)
"""


def test_indexing_and_serving_open_no_connection_and_leave_no_device_id(tmp_path):
    """Traces the system calls of every thread and process, native libraries included."""
    strace, port, home = need(shutil.which("strace"), "strace"), free_port(), tmp_path / "home"
    home.mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_"))}
    photos = copy_samples(tmp_path / "photos", "meme", "note")
    serve = [*COMMAND, "serve", photos, "--read", "--spot", "--workers", "1", "--port", str(port)]
    trace = [strace, "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg"]
    job = psutil.Popen(
        [*trace, "-o", "trace", sys.executable, "-c", CALLER, photos, *serve],
        cwd=tmp_path,
        env=environment | {"HOME": str(home)},
        stderr=subprocess.DEVNULL,
    )
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=90)

    def is_done():
        try:
            status = client.get("/status").json()
        except httpx.TransportError:
            return False
        return status.get("images") == 2 and len(status["stages"]) == 2 and not status["pending"]

    try:
        eventually(is_done, 180)
        upload = (SAMPLES / "menu.jpg").read_bytes()
        assert client.post("/detect?read=true", content=upload).json()["lines"]
    finally:
        client.close()
        job.children()[0].children()[0].terminate()
        job.wait()
    addressed = re.findall(
        r"(\w+)\(.*AF_INET6?, sin6?_port=htons\((\d+)", (tmp_path / "trace").read_text()
    )
    assert ("bind", str(port)) in addressed
    assert [call for call in addressed if call[0] != "bind"] == []
    assert [path for path in home.rglob("*") if "onnx" in str(path).lower()] == []
