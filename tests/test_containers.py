"""No Docker engine is needed: Compose checks the file, and its commands run outside containers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.common import serving
from tests.helpers import ROOT, SAMPLES, need


def configuration(**variables):
    command = [
        need(shutil.which("docker-compose"), "Docker Compose"),
        "--profile",
        "*",
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(
        command,
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def services():
    return json.loads(configuration(POSTGRES_PASSWORD="p@ss/word", IMAGES=str(SAMPLES)).stdout)[
        "services"
    ]


def test_no_password_is_built_in():
    assert "choose a password" in configuration(IMAGES=str(SAMPLES)).stderr


def test_images_are_read_only_ports_are_local_and_the_user_is_not_root(services):
    mounts = [
        volume
        for service in services.values()
        for volume in service.get("volumes", [])
        if volume["type"] == "bind"
    ]
    assert [volume["read_only"] for volume in mounts] == [True] * 3
    assert [
        port["host_ip"] for service in services.values() for port in service.get("ports", [])
    ] == ["127.0.0.1"]
    assert "\nUSER textuality\n" in (ROOT / "Dockerfile").read_text()


def test_the_files_own_commands(services, postgres, tmp_path):
    here = {"/images": str(SAMPLES), "0.0.0.0": "127.0.0.1"}
    job, serve = (
        [here.get(word, word) for word in words]
        for words in (services["indexer"]["entrypoint"], services["service"]["command"])
    )
    own = {
        "TEXTUALITY_DATABASE_URL": postgres.new_database(),
        "TEXTUALITY_INDEX": str(tmp_path / "index"),
        "TEXTUALITY_TOKEN": "sesame",
    }
    environment, programs = services["service"]["environment"] | own, Path(sys.executable).parent
    with serving(tmp_path / "log", *serve[2:], environment=environment) as client:
        subprocess.run([programs / job[0], *job[1:]], env=os.environ | environment, check=True)
        assert (
            client.get("/search", headers={"Authorization": "Bearer sesame"}).json()["total"] == 20
        )
    for name in ("scheduler", "worker"):
        # With --help, Dask still refuses an option that it does not know.
        subprocess.run(
            [programs / "dask", *services[name]["command"][1:], "--help"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
