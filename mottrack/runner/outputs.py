"""A run's files: NAME.txt, NAME.mp4 and NAME.yaml."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

from mottrack.errors import DamagedSourceError
from mottrack.io.files import written_whole
from mottrack.io.results import format_rows
from mottrack.runner.run import Run
from mottrack.runner.threads import Background
from mottrack.types import Frame, Tracks


def output_paths(folder: Path, name: str, with_video: bool) -> list[Path]:
    """The tracks come first, then the config, then the video if there is one."""
    return [folder / f"{name}{suffix}" for suffix in (".txt", ".yaml", ".mp4")[: 2 + with_video]]


def record(run: Run, paths: list[Path], config: str) -> Iterator[tuple[Frame, Tracks]]:
    """Yield the run's frames while they stream to the `output_paths`, which are NAME.partial.* until the end.

    A damaged source still gives whole results for what could be read; its error is raised after them.
    """
    frames, damage = iter(run), None
    first = next(frames, None)  # a source that yields nothing leaves no files behind
    with ExitStack() as stack:
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        rows_path, config_path, *video_path = (stack.enter_context(written_whole(path)) for path in paths)
        config_path.write_text(config, encoding="utf-8")
        rows = stack.enter_context(rows_path.open("w", encoding="ascii", newline="\n"))
        render = stack.enter_context(_rendering(video_path[0], run.rate)) if video_path else None
        try:
            for frame, tracks in itertools.chain([first] if first else [], frames):
                if len(tracks):
                    classes = tracks.classes if run.has_classes else None
                    rows.write(format_rows(frame.number, tracks.ids, tracks.boxes, tracks.scores, classes))
                if render:
                    render(frame, tracks)
                yield frame, tracks
        except DamagedSourceError as error:
            damage = error
    if damage:
        raise damage


@contextmanager
def _rendering(path: Path, rate: Fraction) -> Iterator[Callable[[Frame, Tracks], None]]:
    """Yield a function that draws and encodes in the background. The video is playable however the run ends."""
    from mottrack.io.render import Renderer
    from mottrack.io.video import VideoWriter

    def draw_and_encode(frame: Frame, tracks: Tracks) -> None:
        image = frame.pixels.copy()
        renderer.draw(image, frame.time, tracks)
        writer.write(frame.time, image)

    with ExitStack() as stack:
        renderer, writer, background = Renderer(), VideoWriter(path, rate), Background(depth=4)
        stack.callback(writer.close)
        stack.callback(background.close)
        yield lambda frame, tracks: background.submit(draw_and_encode, frame, tracks)
