"""A run's files: NAME.txt and NAME.yaml, and perhaps NAME.mp4 and NAME.jsonl."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from mottrack.errors import DamagedSourceError, require
from mottrack.io.files import LineWriter, written_whole
from mottrack.io.results import format_json_line, format_rows
from mottrack.runner.run import Run
from mottrack.runner.threads import Background
from mottrack.types import Frame, Tracks

Sink = Callable[[Frame, Tracks], None]
Outputs = dict[str, Path]  # by suffix


def output_paths(folder: Path, name: str, video: bool = False, jsonl: bool = False) -> Outputs:
    wanted = {".txt": True, ".yaml": True, ".mp4": video, ".jsonl": jsonl}
    return {suffix: folder / f"{name}{suffix}" for suffix, is_wanted in wanted.items() if is_wanted}


@contextmanager
def recording(run: Run, outputs: Outputs, config: str) -> Iterator[Sink]:
    """Yield a function that streams each frame to the outputs, which are NAME.partial.* until the end.

    A damaged source still gives whole results for what could be read; its error is raised after them.
    """
    sinks: list[Sink] = []
    damage = None

    def begin() -> list[Sink]:
        # Not before the first frame, so that a source that yields nothing leaves no files behind.
        if not sinks:
            sinks.extend(_open(stack, run, outputs, config))
        return sinks

    def write(frame: Frame, tracks: Tracks) -> None:
        for sink in begin():
            sink(frame, tracks)

    with ExitStack() as stack:
        try:
            yield write
        except DamagedSourceError as error:
            damage = error
        begin()
    if damage:
        raise damage


def _open(stack: ExitStack, run: Run, outputs: Outputs, config: str) -> Iterator[Sink]:
    # NAME.txt is entered first, and so gets its name last.
    paths = {suffix: stack.enter_context(written_whole(path)) for suffix, path in outputs.items()}
    paths[".yaml"].write_text(config, encoding="utf-8")
    rows = stack.enter_context(closing(LineWriter(paths[".txt"])))

    def write_rows(frame: Frame, tracks: Tracks) -> None:
        classes = tracks.classes if run.has_classes else None
        rows.write(format_rows(frame.number, tracks.ids, tracks.boxes, tracks.scores, classes) if len(tracks) else "")

    yield write_rows
    if ".jsonl" in paths:
        lines = stack.enter_context(closing(LineWriter(paths[".jsonl"])))
        yield lambda frame, tracks: lines.write(format_json_line(frame, tracks, run.pipeline.class_names))
    if ".mp4" in paths:
        yield _rendering(stack, run, paths[".mp4"])


def _rendering(stack: ExitStack, run: Run, path: Path) -> Sink:
    """Draws on the frame itself, so it must be its last user, and encodes in the background."""
    from mottrack.io.render import Renderer
    from mottrack.io.video import VideoWriter

    renderer, writer = Renderer(run.pipeline.class_names), stack.enter_context(closing(VideoWriter(path, run.rate)))
    background = stack.enter_context(closing(Background(depth=4)))

    def encode(frame: Frame, tracks: Tracks) -> None:
        writer.write(frame.time, renderer.draw(frame.pixels, frame.time, tracks))

    return partial(background.submit, encode)


@contextmanager
def showing(run: Run) -> Iterator[Sink]:
    """Yield a function that shows each frame in a window. Closing that ends a live source, and stops any other."""
    from mottrack.io.render import Renderer
    from mottrack.io.window import Window

    def show(frame: Frame, tracks: Tracks) -> None:
        if not window.is_closed:
            window.show(frame.pixels, lambda image: renderer.draw(image, frame.time, tracks))
        elif run.sequence.live:
            run.sequence.live.close()
        else:
            raise KeyboardInterrupt

    require(run.has_images, f"{run.sequence.path} has no images or video to show.")
    with closing(Window(run.sequence.name)) as window:
        renderer = Renderer(run.pipeline.class_names)
        yield show
