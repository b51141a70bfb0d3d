import os
import shutil
import subprocess
import sys
import time
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from builders import run_program
from mottrack.cli.main import main
from mottrack.config import registry

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# No deadline, because the first example of a test may wait for the compiler.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["MOTTRACK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("MOTTRACK_DATA")
    if not folder:
        pytest.skip("MOTTRACK_DATA does not name a folder of benchmark data")
    return Path(folder).resolve()


@pytest.fixture
def xdotool(monkeypatch):
    """Starts a virtual screen, and gives a way to work its mouse and keys."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")

    def send(*words):
        printed = run_program("xdotool", *words, timeout=120)
        time.sleep(0.3)
        return printed

    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE
    ) as screen:
        monkeypatch.setenv("DISPLAY", f":{int(screen.stdout.readline())}")
        yield send
        screen.terminate()


@pytest.fixture
def register(monkeypatch):
    """Registers a class of a test module as a third party's entry point would."""

    def add(kind, name, component):
        monkeypatch.setitem(sys.modules, "their_package", sys.modules[component.__module__])
        entry = EntryPoint(name, f"their_package:{component.__name__}", f"mottrack.{kind}")
        monkeypatch.setitem(registry.registered(kind), name, entry)
        monkeypatch.setattr("mottrack.study.trials.code_digest", lambda module: "unchanged")

    return add


@pytest.fixture(scope="session")
def detr():
    """The name of a hub model, once it is known to be within reach."""
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("facebook/detr-resnet-50", "config.json")
    except OSError:
        pytest.skip("facebook/detr-resnet-50 can't be downloaded")
    return "facebook/detr-resnet-50"


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        found = main([str(word) for word in words])
        output = capsys.readouterr()
        assert found == status, output.err
        return output.out + output.err

    return run
