import os
import shutil
import sys
from pathlib import Path

from builders import moving_texture, write_sequence, write_video
from builders import run_program as run

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_a_git_url_tracks_outside_the_checkout(tmp_path):
    repository, site = tmp_path / "repository", tmp_path / "site"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__", "runs", "tests"))
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *step)
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index", "--no-build-isolation")
    run(*pip, "wheel", *offline, "--no-cache-dir", "--wheel-dir", tmp_path, f"git+{repository.as_uri()}")
    run(*pip, "install", *offline, "--target", site, next(tmp_path.glob("mottrack-*.whl")))

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1"}}
    program = "import mottrack_afos, mottrack.config.registry as r; print(mottrack_afos.__file__, r.CONFIG_FOLDER)"
    assert run(sys.executable, "-c", program, **outside).count(str(site)) == 2
    write_video(tmp_path / "walk.mp4", moving_texture(3))
    run(sys.executable, "-m", "mottrack", "track", "walk.mp4", **outside)
    assert sorted(path.name for path in (tmp_path / "runs/walk").iterdir()) == ["walk.mp4", "walk.txt", "walk.yaml"]
    write_sequence(tmp_path / "data/a", video=False)  # the report's assets and the templates are in the wheel too
    run(sys.executable, "-m", "mottrack", "compare", "data", "pipelines=[sort]", **outside)
    run(sys.executable, "-m", "mottrack", "new-plugin", "mine", **outside)
