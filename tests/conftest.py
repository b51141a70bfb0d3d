import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mottrack.cli.main import main

# No deadline, because the first example of a test may wait for the compiler.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("MOTTRACK_DATA")
    if not folder:
        pytest.skip("MOTTRACK_DATA does not name a folder of benchmark data")
    return Path(folder).resolve()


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
