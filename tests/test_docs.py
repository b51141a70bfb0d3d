"""Every page's examples, in order, in a folder with small stand-ins for the files that they name."""

import re
import shlex
import shutil
import sys
from importlib.metadata import entry_points
from pathlib import Path

import cv2
import numpy as np
import pytest

import mottrack
from builders import moving_texture, run_program, write_coco, write_rows, write_sequence, write_video
from mottrack.cli.help import COMMANDS
from mottrack.config.registry import registered
from mottrack.io.video import VideoReader

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run.*\n)?```(sh|python|yaml)\n((?s:.*?))```")
SHORTER = {
    "train": ("schedule.epochs=1", "schedule.batch_size=2", "model.samples_per_epoch=2"),
    "demo": ("seconds=0.5",),
}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    for name in ("walk", "cars", "fish"):
        write_video(folder / f"{name}.mp4", moving_texture(3, 320, 240))
    cv2.imwrite(str(folder / "fish.jpg"), moving_texture(1, 320, 240)[0])
    write_rows(folder / "seeds.txt", [(1, 1, 50, 50, 40, 40)])
    for name in ("MOT17-02-FRCNN", "MOT17-04-FRCNN"):
        sequence = write_sequence(folder / "MOT17/train" / name, frames=5)
        shutil.copy(sequence / "det/det.txt", sequence / "det/yolox.txt")
        write_rows(folder / "their-results" / f"{name}.txt", [(1, 1, 13, 11, 20, 40)])
    coco = write_coco(folder / "coco")
    for name in ("train.json", "val.json"):
        shutil.copy(coco, coco.with_name(name))
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, stand_ins, cli, request, monkeypatch):
    shutil.copytree(stand_ins, ".", dirs_exist_ok=True)
    blocks = [(kind, text) for excuse, kind, text in BLOCK.findall(page.read_text("utf-8")) if not excuse]
    if any(re.search(r"=hub|mottrack train", text) for _, text in blocks):
        request.getfixturevalue("detr")
    if any("teacher=" in text for _, text in blocks):  # a teacher needs people to label
        frames = VideoReader(next(request.getfixturevalue("data").glob("video-mot15/PETS09-S2L1/video.*")))
        write_video(Path("walk.mp4"), [image for (_, image), _ in zip(frames, range(5), strict=False)], rate=5)
    monkeypatch.setattr("mottrack.io.window.select_boxes", lambda image: np.array([[50.0, 50, 90, 90]]))
    names = {}
    for kind, text in blocks:
        if kind == "python":
            exec(text, names)
        elif kind == "yaml":
            Path("preset.yaml").write_text(text)
            mottrack.create_pipeline("preset.yaml")
        else:
            for program, *words in (shlex.split(line, comments=True) for line in text.splitlines()):
                run_line(program, words, cli, monkeypatch)


def run_line(program, words, cli, monkeypatch):
    if program == "mottrack" and any(word.startswith("hydra/launcher") for word in words):
        run_program(sys.executable, "-m", "mottrack", *words)  # its workers end with it
    elif program == "mottrack":
        cli(*words, *SHORTER.get(words[0], ()))
    elif program == "pip" and words[-1].startswith("./mottrack-"):
        offline = ("--no-deps", "--no-index", "--no-build-isolation", "--target=site")
        run_program(sys.executable, "-m", "pip", "install", *offline, words[-1])
        monkeypatch.syspath_prepend("site")
        for kind in ("associator", "pipeline"):
            (entry,) = entry_points(group=f"mottrack.{kind}", name=words[-1].partition("-")[2])
            monkeypatch.setitem(registered(kind), entry.name, entry)
    else:  # these would install mottrack, or start the tests anew
        assert program in ("scripts/run", "scripts/test") and (ROOT / program).is_file()


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("plugins/*/*/weights/README.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (path := page.parent / target if target else page).is_file()
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_command_is_documented_and_can_be_run_by_the_script():
    manual, script = "".join(page.read_text("utf-8") for page in PAGES), (ROOT / "scripts/run").read_text()
    assert all(f"mottrack {command}" in manual and f"{command} |" in script for command in COMMANDS)
