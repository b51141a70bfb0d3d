"""Several sources at once, with their frames in one batch."""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack

from mottrack.errors import InputError
from mottrack.runner.run import MAX_BATCH_WITH_PIXELS, Run
from mottrack.runner.threads import prefetched
from mottrack.types import Frame, Tracks

Ending = Callable[[Run, InputError | None], None]
_POLL_SECONDS = 0.002


def together(runs: list[Run], on_end: Ending) -> Generator[tuple[Run, Frame, Tracks], None, None]:
    """Yield every run's frames as they come. One that ends, well or badly, is reported and the others go on."""
    if len(runs) == 1 and runs[0].sequence.live is None:
        yield from _alone(runs[0], on_end)
        return
    with ExitStack() as stack:
        for live in filter(None, (run.sequence.live for run in runs)):
            stack.callback(live.close)
        feeds = {run: _feed(run) for run in runs}
        while feeds:
            batches: dict[int, list[tuple[Run, Frame]]] = defaultdict(list)
            endings: dict[Run, InputError | None] = {}
            for run, feed in feeds.items():
                # Files are read ahead to fill the batch. A live source has only its newest frame to give.
                wanted = 1 if run.sequence.live else math.ceil(min(run.batch_size, MAX_BATCH_WITH_PIXELS) / len(feeds))
                try:
                    for _ in range(wanted):
                        if frame := next(feed):
                            batches[id(run.detector)].append((run, frame))
                except (StopIteration, InputError) as error:
                    endings[run] = error if isinstance(error, InputError) else None
            for batch in batches.values():
                observations = batch[0][0].pipeline.observe([frame for _, frame in batch])
                for (run, _), observation in zip(batch, observations, strict=True):
                    yield run, *run.step(observation)
            for run, failure in endings.items():
                del feeds[run]
                on_end(run, failure)
            if not batches:
                time.sleep(_POLL_SECONDS)


def _alone(run: Run, on_end: Ending) -> Iterator[tuple[Run, Frame, Tracks]]:
    try:
        for frame, tracks in run:
            yield run, frame, tracks
    except InputError as error:
        on_end(run, error)
    else:
        on_end(run, None)


def _feed(run: Run) -> Iterator[Frame | None]:
    """The run's frames, with None whenever a live source has no new one."""
    if (live := run.sequence.live) is None:
        run.skips_idle, frames = False, run.frames()
        yield from prefetched(frames, depth=4) if run.has_images else frames
        run.check_length()
        return
    numbers = itertools.count(1)
    while not live.has_ended:
        newest = live.poll()
        yield newest and Frame(next(numbers), *newest)
